// Address ranges that may overlap, with a search in logarithmic time: a treap, ordered by start,
// in which each node knows the furthest end beneath it.
#pragma once

#include <cstdint>
#include <utility>

namespace usm {

class RangeIndex {
 public:
  // The owner of a range derives from this, and removes it from the index before it goes.
  class Node {
    friend class RangeIndex;
    std::pair<uintptr_t, uint64_t> key_;  // the start, then the order of insertion from 1
    uintptr_t end_ = 0;
    Node* left_ = nullptr;
    Node* right_ = nullptr;
    Node* furthest_ = nullptr;  // of this subtree; null while it is in no index
  };

  // Each does nothing if it has been done already.
  void insert(Node& node, uintptr_t start, uintptr_t end);
  void remove(Node& node);
  // Of the ranges that hold the address or end at it, the one that reaches furthest; among equals
  // the one that starts last, and then the newest. Null if there is none.
  Node* furthest_from(uintptr_t address) const;

 private:
  static Node* further(Node* earlier, Node* later);
  static Node* updated(Node* tree);
  // The nodes before `key`, and the rest.
  static std::pair<Node*, Node*> split(Node* tree, std::pair<uintptr_t, uint64_t> key);
  static Node* join(Node* earlier, Node* later);

  Node* root_ = nullptr;
  uint64_t insertions_ = 0;
};

}  // namespace usm
