# Lets stock lit run LLVM's or clang's tests on an installed build, without a build tree.
# It starts no program itself, so the time that a real configuration takes is not counted against lit.
import glob
import os
import types

import lit.formats
import lit.llvm

project = os.path.abspath(lit_config.params["project"])
tools = lit_config.params["tools"]
triple = "x86_64-unknown-linux-gnu"

vars(config).update(
    name=os.path.basename(project),
    test_format=lit.formats.ShTest(),
    test_source_root=f"{project}/test",
    test_exec_root=os.path.join(os.path.dirname(__file__), "out"),
    suffixes={".c", ".cl", ".cpp", ".cu", ".hip", ".ll", ".mir", ".s", ".test"},
    targets={"AMDGPU", "SPIRV", "X86"},
    targets_to_build="AMDGPU SPIRV X86",
    target_triple=triple,
    spirv_tools_tests=False,
    ppc_linux_default_ieeelongdouble=False,
)
config.environment.update(PATH=f"{tools}:/usr/bin:/bin", CLANG_NO_DEFAULT_CONFIG="1")
config.available_features.update(f"{name.lower()}-registered-target" for name in config.targets)
config.available_features.update([f"target={triple}", "default_triple", "object-emission", "shell", "system-linux"])
lit.llvm.llvm_config = types.SimpleNamespace(use_lld=lambda **_: True)

headers = glob.glob(f"{tools}/../lib/clang/*/include")[0]
for suffix, arguments in [
    ("_cc1", f"-cc1 -internal-isystem {headers} -nostdsysteminc"),
    ("_cl", "--driver-mode=cl"),
    ("_dxc", "--driver-mode=dxc"),
    ("xx", "--driver-mode=g++"),
    ("", ""),
]:
    config.substitutions.append((f"%clang{suffix}", f"{tools}/clang {arguments}"))
