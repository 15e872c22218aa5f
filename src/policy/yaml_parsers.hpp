#pragma once

// yaml-cpp decides what a policy file means. libyaml is eight times as fast, but refuses files that
// must keep loading, such as one with a comment in Latin-1, so it is only a fast path. The `policy`
// fuzz target checks that libyaml makes the same tree of whatever yaml-cpp accepts.

#include <cstddef>

#include "policy/document.hpp"
#include "policy/yaml_text.hpp"

namespace tilegate::policy_file {

// Each fills a `document` that has only its `file`, with `most_values` at most. It leaves the root
// null if it has reported an error that ends the parse.

void parse_with_yaml_cpp(const PreparedText& prepared, Document& document, std::size_t most_values,
                         Report& report);

/// Returns false, and has changed nothing, if libyaml refuses the text or might read it
/// differently.
bool parse_with_libyaml(const PreparedText& prepared, Document& document, std::size_t most_values,
                        Report& report);

}  // namespace tilegate::policy_file
