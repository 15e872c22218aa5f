#pragma once

// The page's crawler. A browser opens six connections to a server, which is too few to keep the
// threads busy, so the page asks for a batch of tiles and the server makes those requests to
// itself. Each carries the page's headers and address, and is admitted and charged like any other.

#include <fmt/format.h>

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "server/exchange.hpp"

namespace tile_server {

inline constexpr std::string_view kCrawlPath = "/page/crawl";

/// One batch. It answers the page with the status of each tile, in the order in which they ended.
class Crawl : public std::enable_shared_from_this<Crawl> {
 public:
  Crawl(std::shared_ptr<Exchange> page, std::size_t size) : page_(std::move(page)), left_(size) {}

  /// The request for the tile of this number, at the page's own path prefix and with its query.
  std::shared_ptr<Exchange> tile(std::size_t number) {
    const std::string_view target = view_of(page_->request().target());
    const std::size_t own = target.find(kCrawlPath);
    Request request = page_->request();
    request.method(http::verb::get);
    request.target(fmt::format("{}/tiles/{}/{}/{}.png{}", target.substr(0, own), kZoom,
                               number % kSide, number / kSide % kSide,
                               target.substr(own + kCrawlPath.size())));
    return std::make_shared<Tile>(shared_from_this(), std::move(request));
  }

 private:
  static constexpr int kZoom = 3;
  static constexpr std::size_t kSide = 1 << kZoom;

  class Tile final : public Exchange {
   public:
    Tile(std::shared_ptr<Crawl> crawl, Request request)
        : crawl_(std::move(crawl)), request_(std::move(request)) {}

    const Request& request() const override { return request_; }
    asio::ip::address peer() const override { return crawl_->page_->peer(); }
    asio::ip::tcp::socket& socket() override { return crawl_->page_->socket(); }
    void send(Response response) override { crawl_->count(response.result_int()); }

   private:
    std::shared_ptr<Crawl> crawl_;
    Request request_;
  };

  void count(unsigned status) {
    statuses_ += fmt::format("{}{}", statuses_.empty() ? "" : ",", status);
    if (--left_ == 0) page_->send(to_response({200, "application/json", "[" + statuses_ + "]"}));
  }

  std::shared_ptr<Exchange> page_;
  std::size_t left_;
  std::string statuses_;
};

}  // namespace tile_server
