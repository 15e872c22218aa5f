#pragma once

// What charge.lua is asked, and what it answers.

#include <absl/container/inlined_vector.h>

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "store/redis/layout.hpp"
#include "tilegate/store/charge.hpp"

namespace tilegate::redis {

enum class Opcode : std::uint8_t { spend, shadow, read, record, refund, lease };

Opcode opcode_for(Intent intent);

/// One atomic step: an opcode applied to the claims of a charge from `first` up to `end`.
struct Step {
  Opcode opcode = Opcode::read;
  std::size_t first = 0;
  std::size_t end = 0;
  Price price;                 ///< To take; a negative part is given back.
  Units meter = 0;             ///< Added to the meter, which goes with claim 0.
  Units own_debt = kMaxTotal;  ///< For a refund, as `refundable_units` uses it.
};

struct Request {
  absl::InlinedVector<std::string, kMaxClaims> keys;  ///< One for each claim.
  std::string argument;
  /// Where in `argument` the price's digits begin and end. Both are 0 unless it takes the script's
  /// fast path at one price for bucket and quota.
  std::size_t price_start = 0;
  std::size_t price_end = 0;

  bool may_repeat() const { return price_end != 0; }

  /// Whether it differs from `other` in key and price alone. Right after that one it is sent as
  /// `price()`, which spares Redis a fifth of its work.
  bool repeats(const Request& other) const {
    return may_repeat() && other.may_repeat() && terms() == other.terms();
  }

  std::string_view price() const { return {&argument[price_start], price_end - price_start}; }
  std::string_view terms() const { return std::string_view(argument).substr(price_end); }
};

/// The time by which the charge's buckets refill, unless that is Redis's.
std::optional<Micros> callers_time(BucketClock clock, const Charge& charge);

Request write_request(const Layout& layout, BucketClock clock, const Charge& charge,
                      const Step& step);

/// Splits the script's reply into the answers to its requests.
class Answers {
 public:
  explicit Answers(std::string_view reply);

  /// In microseconds.
  Micros redis_clock() const { return redis_clock_; }
  /// Empty past the end.
  std::string_view next();

 private:
  std::string_view rest_;
  Micros redis_clock_;
};

enum class Verdict : std::uint8_t {
  charged,
  refused,
  no_room,  ///< For a new anonymous caller. Nothing was written.
  failed,   ///< Nothing was written.
  unknown,
};

struct Answer {
  Verdict verdict = Verdict::unknown;
  /// Those of the step's claims, if it was decided: after a record or a lease, but before a
  /// price is spent. What is only lent is left out of the quotas' counts.
  InlineList<AllowanceState, kMaxClaims> states;
  bool short_of_leased = false;  ///< A quota would fit the price but for what it has lent.
};

/// `script_clock` is the time that the script took for the present, in microseconds.
Answer read_answer(std::string_view bytes, Micros script_clock, const Charge& charge,
                   const Step& step);

}  // namespace tilegate::redis
