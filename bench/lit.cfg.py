# Configures LLVM's lit as comgr does, for comparing it with hotlit:
#   lit -Dllvm=BIN -Dscratch=DIR TESTS
import os

import lit.formats

llvm = lit_config.params["llvm"]

config.name = "reference"
config.test_format = lit.formats.ShTest(execute_external=True)
config.suffixes = [".s", ".hip", ".cl", ".c", ".cpp"]
config.excludes = ["Inputs", "comgr-sources"]
config.test_source_root = os.path.dirname(__file__)
config.test_exec_root = lit_config.params["scratch"]
config.available_features = {"system-linux", "comgr-has-amdgpu-target"}

for name, value in os.environ.items():
    if name.startswith(("HOTLIT_", "GORACE")):
        config.environment[name] = value
config.environment["PATH"] = llvm + os.pathsep + os.environ["PATH"]

for tool in "clang llvm-mc llvm-objdump llvm-readelf FileCheck".split():
    config.substitutions.append(("%" + tool, os.path.join(llvm, tool)))
