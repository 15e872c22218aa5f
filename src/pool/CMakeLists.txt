target_sources(tilegate_library PRIVATE
  dispatcher.cpp job.cpp members.cpp pools_file.cpp queue.cpp scheduler.cpp waiter.cpp)
