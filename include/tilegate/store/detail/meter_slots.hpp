#pragma once

// The slots that hold meters, and the names by which they are listed. Used under the shard's lock.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "tilegate/store/counter_store.hpp"
#include "tilegate/store/detail/shard.hpp"

namespace tilegate::detail {

/// Two lengths, the consumer's id and the domain, cut into pieces of one slot each.
class LabelText {
 public:
  static constexpr std::size_t kPiece = sizeof(Slot::Label);

  LabelText() : bytes_{} {}
  /// Writes only its `pieces`, since each charge for a name that no policy lists makes one.
  LabelText(std::string_view consumer, std::string_view domain) {
    consumer = consumer.substr(0, kMaxNameSize);
    domain = domain.substr(0, kMaxNameSize);
    bytes_[0] = static_cast<char>(consumer.size());
    bytes_[1] = static_cast<char>(domain.size());
    copy_short(consumer, &bytes_[2]);
    copy_short(domain, &bytes_[2 + consumer.size()]);
    std::fill_n(&bytes_[2 + consumer.size() + domain.size()], kPiece, '\0');
  }

  /// Known from the first piece on.
  std::size_t pieces() const { return (2 + length(0) + length(1) + kPiece - 1) / kPiece; }
  char* piece(std::size_t number) { return &bytes_[number * kPiece]; }

  std::string consumer() const { return {&bytes_[2], length(0)}; }
  std::string domain() const { return {&bytes_[2 + length(0)], length(1)}; }

 private:
  std::size_t length(std::size_t which) const { return static_cast<unsigned char>(bytes_[which]); }

  std::array<char, 2 + 2 * kMaxNameSize + kPiece> bytes_;
};

/// What the keys of a consumer's meters and label in one domain derive from.
inline SlotKey meter_family(const Charge& charge) {
  return SlotKey::of_bill(charge.claims[0].owner.key + charge.domain_key);
}

inline SlotKey meter_key(const Charge& charge) {
  return meter_family(charge).tagged(kMeterTag + charge.meter->index);
}

inline SlotKey label_key(SlotKey family, std::size_t piece) {
  return family.tagged(kLabelTag + static_cast<std::int64_t>(piece));
}

/// Whether the charge's meter or label is in use by another name that has the same key.
template <typename Guard>
[[gnu::noinline]] bool is_anothers_bill(const Shard<Guard>& shard, const Charge& charge) {
  if (!charge.meter) return false;
  const Slot* meter = shard.find(meter_key(charge));
  if (meter != nullptr &&
      (meter->kind != SlotKind::meter || meter->meter.month != charge.meter->index)) {
    return true;
  }
  LabelText text(charge.claims[0].owner.id.view(), charge.domain);
  for (std::size_t i = 0; i < text.pieces(); ++i) {
    const Slot* known = shard.find(label_key(meter_family(charge), i));
    if (known != nullptr && !std::equal(known->label.begin(), known->label.end(), text.piece(i))) {
      return true;
    }
  }
  return false;
}

/// Makes a meter or a label last as long as the charge's month must.
inline void keep_for_month(Slot& slot, Month month, Instant now) {
  const UnixSeconds expires = meter_expiry(month);
  const std::int64_t left = std::max<std::int64_t>(expires - now.unix_seconds(), 0);
  slot.expires = std::max(slot.expires, static_cast<std::uint32_t>(expires));
  slot.kept_until =
      std::max(slot.kept_until, static_cast<std::uint32_t>(now.monotonic / kSecond + left));
}

/// Returns whether there is room.
template <typename Guard, typename IsPinned>
bool add_label(Shard<Guard>& shard, const Charge& charge, Instant now, IsPinned is_pinned) {
  LabelText text(charge.claims[0].owner.id.view(), charge.domain);
  for (std::size_t i = 0; i < text.pieces(); ++i) {
    Slot piece = Slot::blank(label_key(meter_family(charge), i), SlotKind::label);
    Slot* known = shard.find(piece.key());
    keep_for_month(known != nullptr ? *known : piece, *charge.meter, now);
    if (known != nullptr) continue;
    piece.label = {};
    std::copy_n(text.piece(i), LabelText::kPiece, piece.label.begin());
    if (shard.insert(piece, now, is_pinned) == nullptr) return false;
  }
  return true;
}

/// The charge's meter, with its label; added if need be. Null if there is no room.
template <typename Guard, typename IsPinned>
[[gnu::noinline]] Slot* find_meter(Shard<Guard>& shard, const Charge& charge, Instant now,
                                   IsPinned is_pinned) {
  if (Slot* known = shard.find(meter_key(charge))) {
    const auto must_stay = [&](const Slot& slot) { return &slot == known || is_pinned(slot); };
    if (known->meter.may_lack_label != 0 && add_label(shard, charge, now, must_stay)) {
      known->meter.may_lack_label = 0;
    }
    return known;
  }
  if (!add_label(shard, charge, now, is_pinned)) return nullptr;
  Slot meter = Slot::blank(meter_key(charge), SlotKind::meter);
  keep_for_month(meter, *charge.meter, now);
  meter.meter = {0, charge.meter->index, 0};
  return shard.insert(meter, now, is_pinned);
}

/// Where a charge's units are billed.
///
/// In memory they are buffered in the claim's main slot, which the charge has in the cache anyway,
/// and reach the meter when it is read or the buffer is full. A file's go straight to the meter: a
/// crash between the two slots would bill a buffer twice or never.
template <typename Guard>
class Bill {
 public:
  Bill(Shard<Guard>& shard, const Charge& charge) : shard_(shard), charge_(charge) {}

  /// Whether `add` may be called without `prepare`. Changes no slot. `main` may be null.
  bool is_prepared(Slot* main) {
    if constexpr (Guard::kShared) {
      meter_ = shard_.find(meter_key(charge_));
      return meter_ != nullptr && meter_->meter.may_lack_label == 0;
    }
    const Units units = charge_.price.quota;
    if (main == nullptr || units > UINT32_MAX) return false;
    buffer_ = &main->counter.buffer;
    return buffer_->meter != 0 && buffer_->month == charge_.meter->index &&
           units <= UINT32_MAX - buffer_->units;
  }

  /// Returns whether there is room.
  template <typename IsPinned>
  bool prepare(Slot* main, Instant now, IsPinned is_pinned) {
    if (is_prepared(main)) return true;
    meter_ = find_meter(shard_, charge_, now, is_pinned);
    if (meter_ != nullptr && buffer_ != nullptr) {
      shard_.flush_buffer(*main);
      *buffer_ = {0, static_cast<std::uint16_t>(charge_.meter->index),
                  shard_.link_to(meter_->key())};
    }
    return meter_ != nullptr;
  }

  /// To a meter it is one store of eight bytes, which no death can tear.
  void add() const {
    if (buffer_ != nullptr) {
      buffer_->units += static_cast<std::uint32_t>(charge_.price.quota);
    } else {
      meter_->meter.used = add_to_total(meter_->meter.used, charge_.price.quota);
    }
  }

  void refund(Slot* main, Units units) const {
    if (main != nullptr) shard_.flush_buffer(*main);
    if (Slot* meter = shard_.find(meter_key(charge_))) {
      meter->meter.used = add_to_total(meter->meter.used, -units);
    }
  }

 private:
  Shard<Guard>& shard_;
  const Charge& charge_;
  Slot::MeterBuffer* buffer_ = nullptr;
  Slot* meter_ = nullptr;
};

/// A meter with its names. A power cut may have taken the label, until the next charge adds it.
template <typename Guard>
Usage read_meter(const Shard<Guard>& shard, const Slot& meter) {
  const SlotKey family = meter.key().tagged(-(kMeterTag + meter.meter.month));
  LabelText text;
  for (std::size_t i = 0; i < text.pieces(); ++i) {
    const Slot* piece = shard.find(label_key(family, i));
    if (piece == nullptr) return {{}, {}, meter.meter.used};
    std::copy(piece->label.begin(), piece->label.end(), text.piece(i));
  }
  return {text.consumer(), text.domain(), meter.meter.used};
}

}  // namespace tilegate::detail
