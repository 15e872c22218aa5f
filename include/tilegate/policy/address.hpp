#pragma once

#include <arpa/inet.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace tilegate {

/// An IPv4 or IPv6 address. An IPv4-mapped IPv6 address is the IPv4 address.
class Address {
 public:
  using Bytes = std::array<std::uint8_t, 16>;

  /// `::`.
  constexpr Address() = default;

  /// From a number in host order: 0xC000020A is 192.0.2.10.
  static constexpr Address v4(std::uint32_t value) { return {0, kV4Marker | value}; }

  /// From bytes in network order.
  static constexpr Address v6(const Bytes& bytes) {
    Address address;
    for (std::size_t i = 0; i < 8; ++i) {
      address.high_ = address.high_ << 8 | bytes[i];
      address.low_ = address.low_ << 8 | bytes[i + 8];
    }
    return address;
  }

  /// Reads a bare address: no port, brackets or zone.
  static std::optional<Address> parse(std::string_view text) {
    std::array<char, INET6_ADDRSTRLEN> terminated{};
    if (text.size() >= terminated.size() || text.find('\0') != text.npos) return std::nullopt;
    text.copy(terminated.data(), text.size());
    if (in_addr four{}; inet_pton(AF_INET, terminated.data(), &four) == 1) {
      return v4(ntohl(four.s_addr));
    }
    if (Bytes six{}; inet_pton(AF_INET6, terminated.data(), six.data()) == 1) return v6(six);
    return std::nullopt;
  }

  constexpr bool is_v4() const { return high_ == 0 && (low_ >> 32) == (kV4Marker >> 32); }

  /// Only the first `bits` of the address's own 32 or 128.
  constexpr Address prefix(int bits) const {
    const int kept = is_v4() ? bits + 96 : bits;
    return {high_ & leading_ones(kept), low_ & leading_ones(kept - 64)};
  }

  /// In network order; IPv4 in its mapped form.
  constexpr Bytes bytes() const {
    Bytes bytes{};
    for (std::size_t i = 0; i < 8; ++i) {
      bytes[i] = static_cast<std::uint8_t>(high_ >> (56 - 8 * i));
      bytes[i + 8] = static_cast<std::uint8_t>(low_ >> (56 - 8 * i));
    }
    return bytes;
  }

  std::string to_string() const {
    const Bytes raw = bytes();
    std::array<char, INET6_ADDRSTRLEN> text{};
    return is_v4() ? inet_ntop(AF_INET, &raw[12], text.data(), INET6_ADDRSTRLEN)
                   : inet_ntop(AF_INET6, raw.data(), text.data(), INET6_ADDRSTRLEN);
  }

  friend constexpr bool operator==(Address a, Address b) {
    return a.high_ == b.high_ && a.low_ == b.low_;
  }
  friend constexpr bool operator!=(Address a, Address b) { return !(a == b); }

 private:
  static constexpr std::uint64_t kV4Marker = std::uint64_t{0xFFFF} << 32;

  constexpr Address(std::uint64_t high, std::uint64_t low) : high_(high), low_(low) {}

  static constexpr std::uint64_t leading_ones(int count) {
    return count <= 0 ? 0 : ~std::uint64_t{0} << (64 - std::min(count, 64));
  }

  std::uint64_t high_ = 0;
  std::uint64_t low_ = 0;
};

/// A CIDR block. It holds addresses of its own family only.
class Network {
 public:
  /// Host bits are masked. `bits` is at most 32 for IPv4, and 128 for IPv6.
  constexpr Network(Address address, int bits) : base_(address.prefix(bits)), bits_(bits) {}

  /// Reads `192.0.2.0/24`, `192.0.2.0/255.255.255.0`, `2001:db8::/32` or a bare address.
  static std::optional<Network> parse(std::string_view text) {
    const std::size_t slash = text.find('/');
    const std::optional<Address> address = Address::parse(text.substr(0, slash));
    if (!address) return std::nullopt;
    const int width = address->is_v4() ? 32 : 128;
    if (slash == text.npos) return Network(*address, width);

    const std::string_view length = text.substr(slash + 1);
    int bits = address->is_v4() && length.find('.') != text.npos ? netmask_bits(length)
                                                                 : decimal_bits(length);
    if (address->is_v4() && text.find(':') != text.npos) bits -= 96;  // ::ffff:192.0.2.0/120
    if (bits < 0 || bits > width) return std::nullopt;
    return Network(*address, bits);
  }

  constexpr bool contains(Address address) const {
    return address.is_v4() == base_.is_v4() && address.prefix(bits_) == base_;
  }
  constexpr bool contains(const Network& other) const {
    return other.bits_ >= bits_ && contains(other.base_);
  }

  /// Whether it is `0.0.0.0/0`.
  constexpr bool is_all_v4() const { return bits_ == 0 && base_.is_v4(); }

  std::string to_string() const { return fmt::format("{}/{}", base_.to_string(), bits_); }

 private:
  static int decimal_bits(std::string_view text) {
    int bits = -1;
    const auto read = std::from_chars(text.data(), text.data() + text.size(), bits);
    return read.ptr == text.data() + text.size() ? std::max(bits, -1) : -1;
  }

  static int netmask_bits(std::string_view text) {
    const std::optional<Address> mask = Address::parse(text);
    for (int bits = 0; bits <= 32; ++bits) {
      if (mask == Address::v4(UINT32_MAX).prefix(bits)) return bits;
    }
    return -1;
  }

  Address base_;
  int bits_;
};

}  // namespace tilegate
