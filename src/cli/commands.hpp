#pragma once

// What each command takes. main.cpp fills these in, and each command's own file runs it.

#include <string>
#include <vector>

#include "cli/console.hpp"

namespace tilegate::cli {

struct InitCommand {
  std::string path = "policy.yaml";
  bool force = false;
};

struct CheckCommand {
  std::string policy;
  bool strict = false;
  bool json = false;
};

struct KeyCommand {
  std::string source;  ///< A file that holds an existing key; empty to make a new one.
  bool json = false;
};

struct PriceCommand {
  std::string policy;
  std::string requests;  ///< A trace, in place of the one request below.
  std::string target;
  std::string method;  ///< Empty is GET, or POST with a body.
  std::vector<std::string> headers;
  std::string body_file;
  bool json = false;
};

struct ExplainCommand {
  std::string policy;
  std::string consumer;  ///< Empty is an anonymous caller.
  std::string tier;
  std::string domain;  ///< Empty is each domain.
  std::string target;
  std::string ip;
  std::string at;  ///< Empty is now.
  bool json = false;
};

struct SimulateCommand {
  std::string policy;
  std::string trace;
  bool decisions = false;
  bool json = false;
};

// Each may throw `Failure`.
Exit run(const InitCommand& command);
Exit run(const CheckCommand& command);
Exit run(const KeyCommand& command);
Exit run(const PriceCommand& command);
Exit run(const ExplainCommand& command);
Exit run(const SimulateCommand& command);

}  // namespace tilegate::cli
