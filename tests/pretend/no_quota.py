"""A cloud for Ray's autoscaler that refuses every launch, in the way of Ray's AWS provider."""

from ray.autoscaler.node_launch_exception import NodeLaunchException
from ray.autoscaler.node_provider import NodeProvider

HEAD = {"ray-node-type": "head", "ray-user-node-type": "head", "ray-node-status": "up-to-date"}


class Provider(NodeProvider):
    def non_terminated_nodes(self, tag_filters):
        return ["head"] if tag_filters.items() <= HEAD.items() else []

    def node_tags(self, node_id):
        return HEAD

    def internal_ip(self, node_id):
        return "127.0.0.1"

    def create_node(self, node_config, tags, count):
        raise NodeLaunchException(
            "MaxSpotInstanceCountExceeded", "Max spot instance count exceeded", None
        )
