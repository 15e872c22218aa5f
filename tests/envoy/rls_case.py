"""tilegate-rls, and calls to it."""

import grpc

import envoy_model
from support import scenario
from support.processes import DEADLINE, Process, program

SERVICE = envoy_model.POOL.FindServiceByName("envoy.service.ratelimit.v3.RateLimitService")


def command(policy_file, *arguments):
    return [program("TILEGATE_RLS"), "--policy", str(policy_file), *arguments]


class RlsCase(scenario.HostCase):
    arguments = ()
    """Further options for the server."""

    def start_host(self, policy_file, store_url):
        self.server = self.enterContext(Process(command(
            policy_file, "--store", store_url, "--listen", "127.0.0.1:0", *self.arguments)))
        self.address = self.server.wait_for_line("Listening on ").split()[-1]
        self.channel = self.enterContext(
            grpc.insecure_channel(self.address, [("grpc.enable_http_proxy", 0)]))
        self.stub = self.channel.unary_unary(
            f"/{SERVICE.full_name}/{SERVICE.methods[0].name}",
            response_deserializer=envoy_model.RateLimitResponse.FromString)
        return int(self.address.rpartition(":")[2])

    def call(self, question):
        verdict = self.stub(question.SerializeToString(), timeout=DEADLINE)
        self.assertEqual([status.code for status in verdict.statuses],
                         [verdict.overall_code] * len(question.descriptors))
        return verdict

    def send(self, target, headers, method="GET", body=None, **connection):
        self.verdict = self.call(envoy_model.describe(method, target, headers, **connection))
        return envoy_model.respond(self.verdict)

    def check_served(self, response, expected):
        super().check_served(response, expected)
        self.assertEqual((self.verdict.overall_code, self.verdict.raw_body), (envoy_model.OK, b""))
        self.assertEqual(dict(self.verdict.dynamic_metadata), {"outcome": "allowed", "cost": 4})

    def check_refused(self, response, status, outcome, expected):
        super().check_refused(response, status, outcome, expected)
        self.assertEqual(self.verdict.overall_code, envoy_model.OVER_LIMIT)
        self.assertEqual(self.verdict.dynamic_metadata["outcome"], outcome)
