"""Arrays that a kernel passes to its helpers without counting references."""

from typing import Any

from numba.core import cgutils
from numba.extending import intrinsic


@intrinsic
def borrowed(typing: Any, arrays: Any) -> Any:
    """A tuple of a kernel's own arguments, as views that do not keep them alive: its caller does.

    Numba counts a reference to every array in each call of a helper, and where the helper has loops
    it often fails to drop the counting again, which then takes longer than the work.
    """

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        views = []
        for kind, array in zip(arrays, cgutils.unpack_tuple(builder, args[0]), strict=True):
            model = context.data_model_manager[kind]
            no_owner = cgutils.get_null_value(model.get(builder, array, "meminfo").type)
            views.append(model.set(builder, array, no_owner, "meminfo"))
        return context.make_tuple(builder, arrays, views)

    return arrays(arrays), emit
