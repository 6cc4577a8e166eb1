// to_device and to_host, and what prefetch_to_device and collate need of them.
#include <algorithm>
#include <vector>

#include "array/results.hpp"
#include "copy/batch.hpp"
#include "device/discovery.hpp"
#include "memory/file.hpp"
#include "runtime/handles.hpp"
#include "support/interpreter.hpp"
#include "trees/tree.hpp"

namespace usm::py {

void bind_containers(nb::module_& module);

namespace {

// Where trees go. Making one checks every argument.
class TreeMover {
 public:
  TreeMover(Queue& queue, usmem_kind kind, nb::handle dtype, nb::handle library)
      : floating_(optional_dtype_from(dtype)),
        maker_(queue, kind, library_from(library)),
        worker_(queue) {
    if (floating_) maker_.check_type(*floating_);
  }

  // Its copies then neither wait for the work on the results' queue nor hold it up.
  void use_own_queue() { worker_ = Queue::create(worker_->context(), worker_->device()); }

  nb::object move(nb::handle root) {
    nb::object result = copy_of(root);
    run_deferred_releases();
    return result;
  }

 private:
  nb::object copy_of(nb::handle root) {
    Tree tree(root);
    std::vector<Array> results = described_results(tree);
    try {
      maker_.allocate_all(results, *worker_);
      copy_to(results, tree.arrays());
    } catch (const ItemError& error) {
      fail(error.status(), tree.path_of(error.position()), ": ", error.cause().what());
    }
    std::vector<nb::object> wrapped;
    wrapped.reserve(results.size());
    for (Array& result : results) {
      result.memory.queue = maker_.queue();
      wrapped.push_back(maker_.wrap(std::move(result)));
    }
    return tree.rebuilt(wrapped);
  }

  // Each has its type and layout, and no memory yet.
  std::vector<Array> described_results(const Tree& tree) {
    std::vector<Array> results;
    results.reserve(tree.arrays().size());
    try {
      for (const Array& source : tree.arrays()) {
        const bool is_cast = floating_ && family_of(source.dtype.scalar) == Family::floating;
        const DType dtype = is_cast ? *floating_ : DType{source.dtype.scalar};
        maker_.check_type(dtype);
        results.push_back({{}, 0, maker_.layout_like(source.layout, dtype, Order::keep), dtype});
      }
    } catch (const Error&) {
      rethrow_naming(tree.path_of(results.size()));
    }
    return results;
  }

  void copy_to(std::span<const Array> results, std::span<const Array> sources) const {
    const auto scalar_of = [](const Array& array) { return array.dtype.scalar; };
    const bool casts = !std::ranges::equal(results, sources, {}, scalar_of, scalar_of);
    // On the host, a queue would add nothing but a wait for whatever else it holds.
    Queue* queue = worker_->device().traits().runs_on_host ? nullptr : worker_.get();
    copy_many(results, sources, {casts ? Casting::unsafe : Casting::no}, queue,
              Destinations::fresh);
  }

  std::optional<DType> floating_;
  ResultMaker maker_;
  Ref<Queue> worker_;
};

nb::object tree_to_device(nb::handle tree, nb::handle queue, nb::handle dtype, nb::handle library) {
  return TreeMover(*queue_from(queue), USMEM_KIND_DEVICE, dtype, library).move(tree);
}

nb::object tree_to_host(nb::handle tree, nb::handle dtype, nb::handle library) {
  return TreeMover(default_queue_of(host_device()), USMEM_KIND_HOST, dtype, library).move(tree);
}

TreeMover mover_on_own_queue(nb::handle queue, nb::handle dtype, nb::handle library) {
  TreeMover mover(*queue_from(queue), USMEM_KIND_DEVICE, dtype, library);
  mover.use_own_queue();
  return mover;
}

nb::object view_leaf(nb::handle leaf) {
  std::optional<Array> array = array_of_leaf(leaf);
  if (!array) return nb::none();
  return is_in_file(*array) ? nb::borrow(leaf) : to_python(std::move(*array));
}

}  // namespace

void bind_trees(nb::module_& module) {
  bind_containers(module);
  add_function(module, "to_device", tree_to_device, "tree"_a.none(), "queue"_a.none(),
               nb::kw_only(), "dtype"_a = nb::none(), "library"_a = nb::none());
  add_function(module, "to_host", tree_to_host, "tree"_a.none(), nb::kw_only(),
               "dtype"_a = nb::none(), "library"_a.none() = "numpy");
  nb::class_<TreeMover>(module, "_TreeMover")
      .def(nb::new_(&mover_on_own_queue), "queue"_a.none(), "dtype"_a.none(), "library"_a.none())
      .def("move", &TreeMover::move, "tree"_a.none());
  module.def("_view_leaf", view_leaf, "leaf"_a.none());
}

}  // namespace usm::py
