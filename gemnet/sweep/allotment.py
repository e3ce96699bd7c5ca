"""What each trial asks of the cluster, and whether there is room for one more."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from gemnet.sweep.capacity import Resources
from gemnet.sweep.cluster import Cluster
from gemnet.sweep.footprint import Footprint
from gemnet.sweep.packing import Packing, Share

_SMALLEST = Footprint(card=1, host=1)


@dataclass(frozen=True)
class Request:
    """A trial's resources."""

    resources: Resources
    share: Share | None = None
    """Where it was chosen, and not given by the user."""

    @property
    def can_grow(self) -> bool:
        return self.share is not None and self.share.parts > 1


class Allotment:
    """The user's request for every trial, or a share of a GPU that is chosen for each."""

    def __init__(self, cluster: Cluster, trials: int, say: Callable[[str], None]) -> None:
        self._cluster, self._say = cluster, say
        self._packing = Packing(cluster.request["CPU"], trials)
        self._said: set[float] = set()
        self.recount()

    def recount(self) -> None:
        """Look again at which nodes are alive."""
        self._capacity = self._cluster.capacity()

    @property
    def has_node(self) -> bool:
        """Whether a live node could run a trial, if it were free."""
        return self._capacity.fits_now(self._cluster.request)

    def has_room(self, taken: Iterable[Request]) -> bool:
        """For the smallest trial, since the next is not known before it is drawn."""
        requests = [*taken, self._request(_SMALLEST)]
        load = sum(1 / self._capacity.slots(request.resources) for request in requests)
        return load < 1 + 1e-9

    def request(self, need: Footprint) -> Request:
        """Each size of request is told to the user once."""
        request = self._request(need)
        cpus, gpus = request.resources["CPU"], request.resources["GPU"]
        if gpus not in self._said:
            self._said.add(gpus)
            each = f"{cpus} CPU{'s' if cpus > 1 else ''}"
            if request.share:
                each += f" and {request.share} (a trial {request.share.reason})"
            elif gpus:
                each += f" and {gpus:g} GPU"
            slots = self._capacity.slots(request.resources)
            self._say(f"Running up to {slots} at once, each with {each}.")
        return request

    def enlarged(self, request: Request, need: Footprint) -> Request:
        """For a request that `can_grow`, whose trial ran out of memory."""
        assert request.share
        return self._with(self._packing.enlarged(request.share, need))

    def _request(self, need: Footprint) -> Request:
        if not self._cluster.packs:
            return Request(self._cluster.request)
        return self._with(self._packing.share(self._capacity, need))

    def _with(self, share: Share) -> Request:
        return Request({**self._cluster.request, "GPU": share.gpus}, share)
