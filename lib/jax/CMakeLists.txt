xla_dev_unit(jax -O1 SOURCES jax.cc python.cc)
xla_dev_embed_python(xla_dev_jax binding.py)
