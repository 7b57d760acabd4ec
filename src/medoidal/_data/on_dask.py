"""A Dask array, frame, series or bag. A pass is one graph, on whichever scheduler is active."""

from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from numbers import Real
from operator import call
from typing import Any, Self
from uuid import uuid4

import dask
import dask.array
import dask.bag
import dask.threaded
import numpy as np
from dask.base import get_scheduler
from dask.delayed import Delayed
from dask.highlevelgraph import HighLevelGraph
from dask.sizeof import sizeof
from dask.task_spec import DataNode, List, Task, TaskRef
from dask.utils import is_dataframe_like, is_series_like

from medoidal._data.batch import Batch
from medoidal._data.items import DelayedParts, count_rows, is_dask
from medoidal._data.partitions import FAN_IN, Extent, PartitionedRows, in_turn, results_for
from medoidal._data.rows import Merge, PerRow
from medoidal._data.weights import check_weights, read_weights
from medoidal._runtime.arrays import Array
from medoidal._runtime.memory import memory
from medoidal._runtime.passes import Result, thread_count
from medoidal._runtime.progress import Meter

Graph = dict[Any, Any]

_WORKER_FILL = 0.5  # Of its limit. Dask starts to spill at 0.6.
_MOST_LOCAL_BYTES = 2**30  # Users turn to Dask to bound their memory, so more is read again.

# Samples travel inside the graph on purpose: scattered data would be lost with its worker.
_LARGE_GRAPHS = {"distributed.admin.large-graph-warning-threshold": "4GB"}

# Tuning would join small partitions, and the local shuffle orders rows anew on every run. Weights
# and results would then no longer line up with the rows.
_STEADY_ROWS: dict[str, Any] = {"optimization.tune.active": False}
_STEADY_SHUFFLE = {"dataframe.shuffle.method": "tasks"}


class DaskRows(PartitionedRows):
    """Partitions stay where they are computed, or are computed again for each pass."""

    def __init__(self, source: Any, sample_weight: Any, meter: Meter) -> None:
        super().__init__(source, sample_weight, meter)
        self._graph, self._pieces = _pieces(source)
        self._held: dict[int, Any] = {}

    @cached_property
    def sizes(self) -> Sequence[int]:
        if not np.isnan(self._stated_sizes).any():
            return self._stated_sizes
        graph = dict(self._graph)
        return _compute(graph, _add(graph, "count", [(count_rows, at) for at in self._pieces]))

    def map_rows(self, function: PerRow, *empty: Array) -> tuple[Any, ...]:
        is_indexed = is_dataframe_like(self.source) or is_series_like(self.source)
        collect = self._as_series if is_indexed and empty[0].ndim == 1 else self._as_array
        return tuple(
            collect(partial(_result, function, empty, which), each)
            for which, each in enumerate(empty)
        )

    def _as_series(self, function: Callable[[Any, int], Array], empty: Array) -> Any:
        # Only a series of the frame's own making stays in line with it through a shuffle.
        return self.source.map_partitions(partial(_indexed, function), meta=(None, empty.dtype))

    def _as_array(self, function: Callable[[Any, int], Array], empty: Array) -> dask.array.Array:
        graph, name, row_shape = dict(self._graph), _name("rows"), empty.shape[1:]
        shared = _share(graph, function)
        for number, piece in enumerate(self._pieces):
            key = (name, number, *[0] * len(row_shape))
            graph[key] = Task(key, call, shared, piece, number)
        heights = vars(self).get("sizes") or self._stated_sizes  # Counting would not be lazy.
        chunks = tuple(heights), *((size,) for size in row_shape)
        layers = HighLevelGraph.from_collections(name, graph)
        return dask.array.Array(layers, name, chunks, meta=empty)

    @property
    def _stated_sizes(self) -> Sequence[Any]:
        """The sizes that the source knows, with NaN for the others."""
        if isinstance(self.source, DelayedParts) and self.source.sizes is not None:
            return self.source.sizes
        is_array = isinstance(self.source, dask.array.Array)
        return self.source.chunks[0] if is_array else (np.nan,) * len(self._pieces)

    def hold(self) -> Self:
        if self.row_bytes * self.n_rows <= _room():
            graph: Graph = {}
            kept = _persist(
                graph, self._visits(graph, partial(in_turn, self._steps), self._extents)
            )
            self._held = dict(zip((extent.number for extent in self._extents), kept, strict=True))
            self._steps = ()
        return self

    def _weigh(self, extents: Sequence[Extent]) -> list[float]:
        graph, weights = self._weight_pieces
        graph = dict(graph)
        calls = [(extent.weight, weights[extent.number]) for extent in extents]
        return _compute(graph, _add(graph, "weigh", calls))

    def _fold(
        self, function: Callable[[Batch], Result], merge: Merge[Result], extents: Sequence[Extent]
    ) -> Result:
        graph: Graph = {}
        return _merged(graph, self._visits(graph, function, extents), merge)

    _sizeof = staticmethod(sizeof)

    def _visits(
        self, graph: Graph, function: Callable[[Batch], Any], extents: Sequence[Extent]
    ) -> list[TaskRef]:
        """References to the function's results for these partitions, added to the graph."""
        shared, batches = _share(graph, function), self._batches(graph, extents)
        calls = [(extent.visit, shared, at) for extent, at in zip(extents, batches, strict=True)]
        return _add(graph, "visit", calls)

    def _batches(self, graph: Graph, extents: Sequence[Extent]) -> list[Any]:
        """References to these partitions' batches, whose tasks are added to the graph."""
        if self._held:
            return [self._held[extent.number] for extent in extents]
        weight_graph, weights = self._weight_pieces
        graph |= self._graph | weight_graph
        calls = [
            (extent.batch, self._pieces[extent.number], weights[extent.number])
            for extent in extents
        ]
        return _add(graph, "open", calls)

    @cached_property
    def _weight_pieces(self) -> tuple[Graph, dict[int, Any]]:
        """The weights, cut as the rows are."""
        weights, extents = self.sample_weight, self._unweighed_extents
        if weights is None or isinstance(weights, Real):
            return {}, {extent.number: weights for extent in extents}
        if is_dask(weights):
            column = DaskRows(weights, None, self.meter)
            if column.n_rows != self.n_rows:
                raise ValueError(
                    f"sample_weight has {column.n_rows:,} rows, but X has {self.n_rows:,}."
                )
            weights = column._as_array(
                partial(_result, _as_weights, (np.empty(0),), 0), np.empty(0)
            )
        else:
            weights = dask.array.from_array(check_weights(weights, self.n_rows), -1, name=False)
        graph, pieces = _pieces(weights.rechunk((tuple(extent.size for extent in extents),)))
        return graph, {extent.number: at for extent, at in zip(extents, pieces, strict=True)}


def fold_delayed(
    parts: Sequence[Delayed], function: Callable[[Any], Result], merge: Merge[Result]
) -> Result:
    """As `Rows.fold`, for parts of any kind."""
    graph, pieces = _pieces(DelayedParts(parts))
    shared = _share(graph, function)
    return _merged(graph, _add(graph, "visit", [(call, shared, at) for at in pieces]), merge)


def _merged(graph: Graph, nodes: list[TaskRef], merge: Merge[Result]) -> Result:
    """Compute the results, and merge them along a tree."""
    shared = _share(graph, merge)
    while len(nodes) > FAN_IN:
        groups = (List(*nodes[at : at + FAN_IN]) for at in range(0, len(nodes), FAN_IN))
        nodes = _add(graph, "merge", [(call, shared, group) for group in groups])
    return merge(_compute(graph, nodes))


def _pieces(X: Any) -> tuple[Graph, list[TaskRef]]:
    """A collection's graph, and its partitions, each with whole rows."""
    if isinstance(X, DelayedParts):
        graph = {key: task for part in X.parts for key, task in part.dask.items()}
        return graph, [TaskRef(part.key) for part in X.parts]
    if isinstance(X, Delayed) or not hasattr(X, "to_delayed") or getattr(X, "ndim", 1) == 0:
        raise TypeError(f"Expected a Dask array, frame, series or bag of rows, not {X!r}.")
    if isinstance(X, dask.array.Array):
        pieces = X.rechunk(dict.fromkeys(range(1, X.ndim), -1)).to_delayed().ravel()
    elif isinstance(X, dask.bag.Bag):
        pieces = X.map_partitions(_listed).to_delayed()
    else:
        with dask.config.set(_STEADY_ROWS | ({} if _client() else _STEADY_SHUFFLE)):
            pieces = X.to_delayed()
    return dict(pieces[0].dask), [TaskRef(piece.key) for piece in pieces]


def _name(title: str) -> str:
    return f"medoidal-{title}-{uuid4().hex}"


def _add(graph: Graph, title: str, calls: Iterable[tuple[Any, ...]]) -> list[TaskRef]:
    """Add a task for each function with its arguments."""
    name = _name(title)
    tasks = [Task((name, number), *call) for number, call in enumerate(calls)]
    graph.update((task.key, task) for task in tasks)
    return [task.ref() for task in tasks]


def _share(graph: Graph, value: Any) -> TaskRef:
    """Add a value that reaches each worker once, not with every task."""
    name = _name("shared")
    graph[name] = DataNode(name, value)
    return TaskRef(name)


def _client() -> Any:
    """The active `distributed.Client`, or None."""
    return getattr(get_scheduler(), "__self__", None)


def _compute(graph: Graph, wanted: Sequence[TaskRef], **options: Any) -> list[Any]:
    get = get_scheduler() or partial(dask.threaded.get, num_workers=thread_count())
    with dask.config.set(_LARGE_GRAPHS):
        return list(get(graph, [each.key for each in wanted], **options))


def _persist(graph: Graph, wanted: Sequence[TaskRef]) -> list[Any]:
    """Compute results and keep them, in a form that later tasks take as arguments."""
    if _client() is not None:
        return _compute(graph, wanted, sync=False)
    return [DataNode(None, result) for result in _compute(graph, wanted)]


def _room() -> float:
    """The bytes that partitions may take between passes."""
    if (client := _client()) is None:
        return min(memory().available / 4, _MOST_LOCAL_BYTES)
    return sum(
        _WORKER_FILL * (worker["memory_limit"] or np.inf) - worker["metrics"]["memory"]
        for worker in client.scheduler_info(n_workers=-1)["workers"].values()
    )


def _listed(items: Iterable[Any]) -> list[Any]:
    return list(items)


def _result(
    function: PerRow, empty: tuple[Array, ...], which: int, values: Any, number: int
) -> Array:
    return np.asarray(results_for(function, empty, values, number, None)[which], empty[which].dtype)


def _indexed(function: Callable[[Any, int], Array], frame: Any) -> Any:
    import pandas

    return pandas.Series(function(frame, 0), frame.index)


def _as_weights(values: Any) -> tuple[Array]:
    return (read_weights(values, count_rows(values)),)
