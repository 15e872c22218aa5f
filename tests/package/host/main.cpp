// A host that knows only the installed package: it prints the status of one tile.

#include <iostream>
#include <tilegate/http/filter.hpp>

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const auto filter = tilegate::http::Filter::open(argv[1], argv[2]);
  if (!filter.ok()) {
    std::cerr << filter.status() << '\n';
    return 1;
  }
  std::cout << filter->admit({"GET", "/3/1/2.png"}).status() << '\n';
}
