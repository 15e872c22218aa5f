target_sources(tilegate_library PRIVATE
  backlog.cpp charges.cpp decorate.cpp decorator.cpp fail_modes.cpp journal.cpp journal_entry.cpp
  journal_region.cpp journaled_file_store.cpp lease.cpp leases.cpp refusal_cache.cpp upkeep.cpp
  write_back.cpp)
