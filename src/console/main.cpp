#include <malloc.h>

#include <CLI/CLI.hpp>
#include <csignal>
#include <string>
#include <vector>

#include "admin/error.hpp"
#include "console/listener.hpp"
#include "host/standalone.hpp"

namespace tilegate::console {
namespace {

struct Settings {
  admin::EditorOptions editor;
  std::string store;
  std::string token_file;
  std::string listen = "127.0.0.1:8090";
  std::string customer_listen;
  std::vector<std::string> trusted_proxies;
};

host::Endpoint endpoint_option(const std::string& flag, const std::string& text) {
  const auto endpoint = host::Endpoint::parse(text);
  if (!endpoint) throw admin::Error(flag + ": " + host::Endpoint::kSyntax);
  return *endpoint;
}

std::vector<Network> proxies_option(const std::vector<std::string>& texts) {
  std::vector<Network> networks;
  for (const std::string& text : texts) {
    const auto network = Network::parse(text);
    if (!network)
      throw admin::Error("--trusted-proxy: give an address, or a block like 10.0.0.0/8");
    networks.push_back(*network);
  }
  return networks;
}

absl::Status serve(const Settings& settings) {
  // A closed connection or a limit on a file's size must fail a call, and not end the program.
  std::signal(SIGPIPE, SIG_IGN);
  std::signal(SIGXFSZ, SIG_IGN);
  sigset_t endings;
  sigemptyset(&endings);
  for (const int number : {SIGINT, SIGTERM}) sigaddset(&endings, number);
  pthread_sigmask(SIG_BLOCK, &endings, nullptr);

#ifdef M_ARENA_MAX
  // Each save builds a whole policy. With an arena for each thread, each would keep that memory.
  mallopt(M_ARENA_MAX, 1);  // NOLINT(concurrency-mt-unsafe): There is no other thread yet.
#endif

  Users users(settings.token_file, proxies_option(settings.trusted_proxies));
  Site site(settings.editor, settings.store);
  if (const auto store = admin::catch_errors([&] { return site.store(); }); !store.ok()) {
    host::print_line(stderr,
                     "Usage cannot be shown for now: " + std::string(store.status().message()));
  }
  const Router for_operators(site, &users);
  const Router for_customers(site, nullptr);
  const auto operators = listen_on(endpoint_option("--listen", settings.listen), for_operators);
  std::unique_ptr<host::Listener> customers;
  if (!settings.customer_listen.empty()) {
    customers =
        listen_on(endpoint_option("--customer-listen", settings.customer_listen), for_customers);
    host::print_line(stdout,
                     "Customers' page on http://" + customers->endpoint().to_string() + "/");
  }
  host::print_line(stdout, "Listening on http://" + operators->endpoint().to_string() + "/");
  int received = 0;
  sigwait(&endings, &received);
  return absl::OkStatus();
}

int run(int argc, char** argv) {
  Settings settings;
  CLI::App app("Manages a policy's tiers and consumers, and shows their usage, in a browser.",
               "tilegate-console");
  const auto add = [&](const char* flag, auto& value, const char* type, const char* help) {
    return app.add_option(flag, value, help)->type_name(type);
  };
  add("--policy", settings.editor.policy, "FILE", "The policy that the servers use")->required();
  add("--edit", settings.editor.edit, "FILE", "The included file to write; else the policy itself");
  add("--store", settings.store, "URL", "The servers' store")
      ->envname("TILEGATE_STORE")
      ->required();
  add("--audit", settings.editor.audit, "FOLDER", "The servers' audit trail")
      ->envname("TILEGATE_AUDIT")
      ->required();
  add("--token-file", settings.token_file, "FILE", "Lines of NAME ROLE SHA256")->required();
  add("--listen", settings.listen, "HOST:PORT", "Port 0 takes a free one")->capture_default_str();
  add("--customer-listen", settings.customer_listen, "HOST:PORT", "For customers' own page");
  add("--after-save", settings.editor.after_save, "COMMAND", "Runs in a shell after each save");
  add("--trusted-proxy", settings.trusted_proxies, "BLOCK",
      "May name the user in Sec-Tilegate-User");
  return host::parse_and_serve(app, argc, argv, [&] { return serve(settings); });
}

}  // namespace
}  // namespace tilegate::console

int main(int argc, char** argv) try {
  return tilegate::console::run(argc, argv);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
