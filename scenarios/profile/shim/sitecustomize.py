"""Starts xla-dev's recorder when this process imports JAX, and otherwise does nothing.

`xla-dev profile` puts this folder first on PYTHONPATH, so every Python below it runs this file.
"""

import os
import sys
import time

FOLDER = os.path.dirname(os.path.abspath(__file__))


class ImportWatch:
    """Sees each import begin. A long pause between two outermost ones is the script's own work."""

    def __init__(self) -> None:
        self.started = self.last_import = time.perf_counter()
        self.own_work = 0.0

    def find_spec(self, name: str, path: object = None, target: object = None) -> object:
        now = time.perf_counter()
        if now - self.last_import > 0.1 and not self.is_in_a_module():
            self.own_work += now - self.last_import
        self.last_import = now
        if name != "jax":
            return None
        for finder in sys.meta_path:
            spec = None if isinstance(finder, ImportWatch) else finder.find_spec(name, None)
            if spec is not None and spec.loader is not None:
                self.record_after_loading(spec.loader)
                return spec
        return None

    @staticmethod
    def is_in_a_module() -> bool:
        frame = sys._getframe()
        while frame.f_back is not None and frame.f_code.co_name != "exec_module":
            frame = frame.f_back
        return frame.f_back is not None

    def record_after_loading(self, loader: object) -> None:
        load = loader.exec_module  # type: ignore[attr-defined]

        def exec_module(module: object) -> None:
            del loader.exec_module  # type: ignore[attr-defined]
            if self not in sys.meta_path:  # type: ignore[comparison-overlap]
                load(module)
                return
            sys.meta_path.remove(self)  # type: ignore[arg-type]
            load(module)
            self.start_recorder()

        loader.exec_module = exec_module  # type: ignore[attr-defined]

    def start_recorder(self) -> None:
        if not os.path.isdir(FOLDER):  # This process has outlived xla-dev.
            return
        sys.path.insert(0, FOLDER)
        try:
            mode = os.environ.get("XLA_DEV_PROFILE_MODE", "hooks")
            __import__(f"xla_dev_shim.{mode}", fromlist=["install"]).install(
                self.started, self.own_work
            )
        except Exception as error:  # Nothing here may end the script.
            with open(os.path.join(FOLDER, "error"), "w") as file:
                file.write(repr(error))
        finally:
            sys.path.remove(FOLDER)


sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != FOLDER]
sys.meta_path.insert(0, ImportWatch())  # type: ignore[arg-type]

# The user's own sitecustomize, which this one hides, takes its place.
this_module = sys.modules.pop("sitecustomize")
try:
    import sitecustomize  # noqa: F401
except ImportError as missing:
    sys.modules["sitecustomize"] = this_module
    if missing.name != "sitecustomize":
        raise
