#include "base/range_index.hpp"

#include <tuple>

namespace usm {
namespace {

// Balances the tree whatever the order of the addresses.
uint64_t treap_priority(uint64_t serial) {
  constexpr uint64_t odd_mixer = 0x9E3779B97F4A7C15;
  serial *= odd_mixer;
  return (serial ^ (serial >> 32)) * odd_mixer;
}

}  // namespace

RangeIndex::Node* RangeIndex::further(Node* earlier, Node* later) {
  return !later || (earlier && earlier->end_ > later->end_) ? earlier : later;
}

RangeIndex::Node* RangeIndex::updated(Node* tree) {
  tree->furthest_ = further(further(tree->left_ ? tree->left_->furthest_ : nullptr, tree),
                            tree->right_ ? tree->right_->furthest_ : nullptr);
  return tree;
}

std::pair<RangeIndex::Node*, RangeIndex::Node*> RangeIndex::split(
    Node* tree, std::pair<uintptr_t, uint64_t> key) {
  if (tree == nullptr) return {};
  Node* other = nullptr;
  if (tree->key_ < key) {
    std::tie(tree->right_, other) = split(tree->right_, key);
    return {updated(tree), other};
  }
  std::tie(other, tree->left_) = split(tree->left_, key);
  return {other, updated(tree)};
}

RangeIndex::Node* RangeIndex::join(Node* earlier, Node* later) {
  if (!earlier || !later) return earlier ? earlier : later;
  if (treap_priority(earlier->key_.second) > treap_priority(later->key_.second)) {
    earlier->right_ = join(earlier->right_, later);
    return updated(earlier);
  }
  later->left_ = join(earlier, later->left_);
  return updated(later);
}

void RangeIndex::insert(Node& node, uintptr_t start, uintptr_t end) {
  if (node.furthest_) return;
  node.key_ = {start, ++insertions_};
  node.end_ = end;
  const auto [earlier, later] = split(root_, node.key_);
  root_ = join(join(earlier, updated(&node)), later);
}

void RangeIndex::remove(Node& node) {
  if (!node.furthest_) return;
  const auto [earlier, rest] = split(root_, node.key_);
  root_ = join(earlier, split(rest, {node.key_.first, node.key_.second + 1}).second);
  node.furthest_ = nullptr;
}

RangeIndex::Node* RangeIndex::furthest_from(uintptr_t address) const {
  Node* best = nullptr;
  for (Node* node = root_; node != nullptr;) {
    if (node->key_.first > address) {
      node = node->left_;
      continue;
    }
    best = further(further(best, node->left_ ? node->left_->furthest_ : nullptr), node);
    node = node->right_;
  }
  return best && best->end_ >= address ? best : nullptr;
}

}  // namespace usm
