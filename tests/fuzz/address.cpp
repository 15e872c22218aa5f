#include "tilegate/policy/address.hpp"

#include "fuzz/targets.hpp"

namespace tilegate::fuzz {

bool try_address(std::string_view input) {
  const std::optional<Network> network = Network::parse(input);
  if (const std::optional<Address> address = Address::parse(input)) {
    require(Address::parse(address->to_string()) == address, "an address's text reads back");
    require(Address::v6(address->bytes()) == address, "an address's bytes read back");
    require(network && network->contains(*address), "an address is a network of one");
  }
  if (!network) return false;
  const std::optional<Network> again = Network::parse(network->to_string());
  require(again && again->contains(*network) && network->contains(*again),
          "a network's text reads back");
  return true;
}

}  // namespace tilegate::fuzz
