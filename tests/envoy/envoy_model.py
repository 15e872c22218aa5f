"""Envoy's official messages, and what its manual says that it does with examples/envoy."""

from email.message import Message
from pathlib import Path

import yaml
from google.protobuf import descriptor_pb2, json_format, message_factory

from support.processes import program
from support.tile_server import Response

EXAMPLES = Path(__file__).parents[2] / "examples" / "envoy"

TYPES = message_factory.GetMessages(
    descriptor_pb2.FileDescriptorSet.FromString(Path(program("ENVOY_API")).read_bytes()).file)
RateLimitRequest = TYPES["envoy.service.ratelimit.v3.RateLimitRequest"]
RateLimitResponse = TYPES["envoy.service.ratelimit.v3.RateLimitResponse"]
OK, OVER_LIMIT = RateLimitResponse.OK, RateLimitResponse.OVER_LIMIT
POOL = RateLimitRequest.DESCRIPTOR.file.pool


def parse(content, type_name):
    """Fails on a field or a value that Envoy's API lacks."""
    return json_format.ParseDict(content, TYPES[type_name](), descriptor_pool=POOL)


def example(name):
    return yaml.safe_load((EXAMPLES / name).read_text())


BOOTSTRAP = example("envoy.yaml")
MANAGER = (BOOTSTRAP["static_resources"]["listeners"][0]["filter_chains"][0]["filters"][0]
           ["typed_config"])
RATE_LIMITS = MANAGER["route_config"]["virtual_hosts"][0]["rate_limits"]


def question(*descriptors, **fields):
    """Each descriptor is a dict."""
    return RateLimitRequest(domain="tilegate", **fields, descriptors=[
        {"entries": [{"key": key, "value": value} for key, value in descriptor.items()]}
        for descriptor in descriptors])


def describe(method, target, headers, address="192.0.2.1", route_metadata=None):
    """The call that the example's `rate_limits` make for a request."""
    sent = {":method": method, ":path": target, ":authority": "maps.example.com",
            **{name.lower(): value for name, value in headers.items()}}

    def entries(action):
        """None drops the whole descriptor."""
        (kind, settings), = action.items()
        if kind == "remote_address":
            return {kind: address} if address else None
        if kind == "metadata":
            place = settings["metadata_key"]
            value = (route_metadata or {}).get(place["key"], {}).get(place["path"][0]["key"])
        else:
            value = sent.get(settings["header_name"])
        if value is None:
            return {} if settings.get("skip_if_absent") else None
        return {settings["descriptor_key"]: value}

    made = ([entries(action) for action in limit["actions"]] for limit in RATE_LIMITS)
    return question(*({key: value for part in parts for key, value in part.items()}
                      for parts in made if None not in parts))


def local_status(verdict, status):
    """What the example's `local_reply_config` makes of a reply of Envoy's own."""
    metadata = {"envoy.filters.http.ratelimit": json_format.MessageToDict(verdict.dynamic_metadata)}
    for mapper in MANAGER["local_reply_config"]["mappers"]:
        test = mapper["filter"]["metadata_filter"]
        matcher = test["matcher"]
        value = metadata.get(matcher["filter"], {}).get(matcher["path"][0]["key"])
        if (test.get("match_if_key_not_found", True) if value is None
                else value == matcher["value"]["double_match"]["exact"]):
            return mapper["status_code"]
    return status


def respond(verdict):
    """What the client gets, if the map server answers 200 with no body."""
    headers = Message()
    for header in verdict.response_headers_to_add:
        headers[header.key] = header.value
    if verdict.overall_code == OVER_LIMIT:
        return Response(local_status(verdict, 429), headers, verdict.raw_body)
    return Response(200, headers, b"")
