"""Records what a script asks of JAX. xla-dev analyses it, and recording.h has the fields."""
