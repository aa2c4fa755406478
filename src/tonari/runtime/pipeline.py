"""Numba's compiler, less the work that kernels do not need. That halves the first run's wait."""

import gc
from typing import Any

from llvmlite import binding
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler


class _Code(JITCodeLibrary):  # type: ignore[misc]
    widens_loops = True

    def _passes(self) -> Any:
        options = binding.create_pipeline_tuning_options(speed_level=3)
        options.loop_unrolling = options.loop_interleaving = self.widens_loops
        options.loop_vectorization, options.slp_vectorization = self.widens_loops, False
        return binding.create_pass_builder(self._codegen._tm, options)

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        for function in module.functions:
            if not function.is_declaration:
                passes = self._passes()
                passes.getFunctionPassManager().run(function, passes)

    def _optimize_final_module(self) -> None:
        passes = self._passes()
        passes.getModulePassManager().run(self._final_module, passes)


class _BranchyCode(_Code):
    widens_loops = False


class _HelperCode(_Code):
    """Stays IR: each kernel that links it optimises it and generates the machine code."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class KernelCompiler(Compiler):  # type: ignore[misc]
    code = _Code

    def compile_extra(self, function: Any) -> Any:
        self.state.library = self.code(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        # Compiling makes so many objects that it would set off a full collection every second.
        collecting = gc.isenabled()
        gc.disable()
        try:
            return super().compile_extra(function)
        finally:
            if collecting:
                gc.enable()


class BranchyCompiler(KernelCompiler):
    code = _BranchyCode


class HelperCompiler(Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        context = self.state.targetctx
        code = self.state.library = _HelperCode(context.codegen(), function.__qualname__)
        self.state.flags.no_compile = True
        result = super().compile_extra(function)
        # Numba files each result under a built-in function of its own. Nothing calls this one.
        handle = code.__sizeof__
        context.insert_user_function(handle, result.fndesc, [code])
        return result._replace(entry_point=handle)
