#include "store/file/options.hpp"

#include "tilegate/store/detail/layout.hpp"

namespace tilegate::detail {

FileStoreOptions take_file_options(StoreUrl& url) {
  FileStoreOptions options;
  options.capacity = url.take_count("capacity", 1, kMaxCapacity);
  options.anonymous_capacity = url.take_count("anonymous_capacity", 1, kMaxCapacity);
  options.deadline = url.take_duration("deadline", 1000, kMinute).value_or(options.deadline);
  options.sync = url.take_duration("sync", 0, kDay).value_or(options.sync);
  return options;
}

}  // namespace tilegate::detail
