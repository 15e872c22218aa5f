#include "analysis/traffic/lines.hpp"

#include <fmt/format.h>
#include <zlib.h>

#include <array>
#include <limits>
#include <new>
#include <utility>

#include "admin/error.hpp"
#include "tilegate/detail/text.hpp"

namespace tilegate::analysis {

/// zlib's own `gzread` waits for a full buffer even of plain text, which would stall a pipe.
class Lines::Gunzip : public std::streambuf {
 public:
  static constexpr int kFirstByte = 0x1F;

  explicit Gunzip(admin::Input& input) : input_(input) {
    constexpr int kGzipHeader = 16;
    if (inflateInit2(&zlib_, MAX_WBITS + kGzipHeader) != Z_OK) throw std::bad_alloc();
    stream_.exceptions(std::ios::badbit);  // Lets an `Error` of `underflow` through.
  }
  Gunzip(const Gunzip&) = delete;
  Gunzip& operator=(const Gunzip&) = delete;
  ~Gunzip() override { inflateEnd(&zlib_); }

  std::istream& stream() { return stream_; }
  std::uintmax_t bytes() const { return bytes_; }

 private:
  int_type underflow() override {
    do {
      if (zlib_.avail_in == 0) read_packed();
      if (zlib_.avail_in == 0 && between_members_) return traits_type::eof();
      unpack();
    } while (gptr() == egptr());
    return traits_type::to_int_type(*gptr());
  }

  void read_packed() {
    input_.stream().read(packed_.data(), kChunkSize);
    input_.check();
    zlib_.next_in = reinterpret_cast<Bytef*>(packed_.data());
    zlib_.avail_in = static_cast<uInt>(input_.stream().gcount());
    bytes_ += zlib_.avail_in;
  }

  void unpack() {
    zlib_.next_out = reinterpret_cast<Bytef*>(text_.data());
    zlib_.avail_out = kChunkSize;
    const int status = inflate(&zlib_, Z_NO_FLUSH);
    if (status != Z_OK && status != Z_STREAM_END) {
      throw admin::Error(fmt::format("cannot unpack '{}': {}", input_.name(),
                                     zlib_.msg != nullptr ? zlib_.msg : "it is cut short"));
    }
    // `cat` joins gzip files, and nginx's `gzip` writes a member for each buffer.
    between_members_ = status == Z_STREAM_END;
    if (between_members_) inflateReset(&zlib_);
    setg(text_.data(), text_.data(), text_.data() + (kChunkSize - zlib_.avail_out));
  }

  static constexpr uInt kChunkSize = 1 << 15;

  admin::Input& input_;
  std::istream stream_{this};
  z_stream zlib_ = {};
  std::array<char, kChunkSize> packed_ = {};
  std::array<char, kChunkSize> text_ = {};
  bool between_members_ = false;
  std::uintmax_t bytes_ = 0;
};

// The buffer is left unset, so that only as much of it takes memory as the longest line needs.
Lines::Lines(const std::string& path) : input_(path), buffer_(new char[kMaxSize + 1]) {
  if (input_.stream().peek() == Gunzip::kFirstByte) gunzip_ = std::make_unique<Gunzip>(input_);
  input_.check();
  stream_ = gunzip_ ? &gunzip_->stream() : &input_.stream();
}

Lines::~Lines() = default;

bool Lines::advance() {
  if (unread_.empty() && !read_to_line_feed()) return false;
  ++number_;
  line_ = too_long_ ? std::exchange(unread_, {}) : detail::take_until(unread_, '\r');

  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (detail::starts_with(line_, kByteOrderMark)) line_.remove_prefix(kByteOrderMark.size());
  return true;
}

bool Lines::read_to_line_feed() {
  if (too_long_) {
    stream_->clear();
    stream_->ignore(std::numeric_limits<std::streamsize>::max(), '\n');
  }
  stream_->getline(buffer_.get(), kMaxSize + 1);
  input_.check();
  const auto size = static_cast<std::size_t>(stream_->gcount());
  if (size == 0) return false;
  bytes_ += size;
  too_long_ = stream_->fail();
  unread_ = {buffer_.get(), stream_->good() ? size - 1 : size};
  return true;
}

std::uintmax_t Lines::bytes() const { return gunzip_ ? gunzip_->bytes() : bytes_; }

}  // namespace tilegate::analysis
