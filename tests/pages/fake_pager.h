// A disk of pages in memory that counts reads and can refuse them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "core/pages/tree.h"

namespace cairn {

class FakePager final : public Pager {
 public:
  struct NotYet {};

  PageRef Read(std::span<const Address> wanted) override {
    if (refuse()) throw NotYet{};
    ++reads;
    last_wanted = wanted.size();
    PageRef page = PageRef::Make(blobs_.at(wanted[0].offset()));
    page.page()->set_address(wanted[0]);
    return page;
  }
  bool HasRoom() const override { return room; }

  void Evict(PageRef& page) {
    Address address = page.address();
    if (!address) {
      address = Address(1, blobs_.size(), page.page()->bytes().size());
      blobs_.emplace_back(page.page()->bytes());
    }
    page = PageRef(address);
  }
  void EvictAll(Tree& tree) {
    tree.VisitLeaves(0, [&](const LeafSummary&, PageRef& page) {
      Evict(page);
      return true;
    });
    reads = 0;
  }

  std::function<bool()> refuse = [] { return false; };
  bool room = true;
  size_t reads = 0;
  size_t last_wanted = 0;

 private:
  std::vector<std::string> blobs_;
};

}  // namespace cairn
