#include "http/protocols.hpp"

namespace tilegate::http {

void read_protocol(const ReaderInput& /*input*/, Reading& reading) {
  reading.refuse({}, "This channel's protocol has no reader.");
}

}  // namespace tilegate::http
