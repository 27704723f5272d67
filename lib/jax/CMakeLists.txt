xla_dev_unit(jax -O1 SOURCES jax.cc python.cc)
xla_dev_embed_text(xla_dev_jax binding.py)
