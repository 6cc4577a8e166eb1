#include "copy/execution.hpp"

#include <optional>
#include <utility>

#include "base/blocking.hpp"
#include "copy/device/batch_tables.hpp"
#include "copy/device/rows.hpp"
#include "copy/facts.hpp"
#include "copy/host_job.hpp"
#include "copy/row_indices.hpp"
#include "order/host_task.hpp"
#include "order/submission.hpp"

namespace usm {
namespace {

// A driver's own wait cannot be interrupted, so it gets no more than this at a time.
constexpr int64_t most_waited_bytes = int64_t{256} << 20;

bool runs_on_queue(Engine engine) { return engine != Engine::none && !uses_host_threads(engine); }

// To a queue, host memory of another context is as any other pageable memory.
Address address_for(const End& end, const Queue& queue, int64_t offset) {
  const Address address = be::advance(end.address, offset);
  if (is_in_context_of(end, queue)) return address;
  return {address.pointer, 0, address.pointer, USMEM_KIND_UNKNOWN};
}

void submit_run(const Move& move, Queue& queue, int64_t start, int64_t length, uint32_t flags) {
  const Address to = address_for(move.dst, queue, move.plan.dst_offset + start);
  const Address from = address_for(move.src, queue, move.plan.src_offset + start);
  queue.backend().call(&usmem_backend::copy, queue.handle(), &to, &from, length, flags);
}

void submit_indexed(const Move& move, Engine engine, Queue& queue) {
  const CopyPlan& plan = move.plan;
  const Address dst = be::advance(move.dst.address, plan.dst_offset);
  const Address src = be::advance(move.src.address, plan.src_offset);
  if (engine == Engine::driver_rows) {
    return copy_indexed_by_rows(queue.backend(), queue.handle(), *rows_of(move),
                                {plan.axes, plan.element}, dst, src);
  }
  launch_indexed(copy_kernels_of(queue.context(), queue.device()), queue.backend(), queue.handle(),
                 *rows_of(move), {plan.axes, plan.element},
                 move.converting ? &move.converting->conversion : nullptr,
                 move.converting ? move.converting->walk : CoefficientWalk{}, dst, src);
}

void submit_move(const Move& move, Engine engine, Queue& queue) {
  const CopyPlan& plan = move.plan;
  if (rows_of(move)) {
    submit_indexed(move, engine, queue);
  } else if (engine == Engine::driver_copy) {
    submit_run(move, queue, 0, plan.nbytes(), 0);
  } else if (engine == Engine::driver_fill) {
    queue.backend().call(&usmem_backend::fill, queue.handle(), &move.dst.address, move.src.byte,
                         plan.nbytes());
  } else if (engine == Engine::driver_rows) {
    copy_by_rows(queue.backend(), queue.handle(), plan, move.dst.address, move.src.address);
  } else if (move.converting) {
    const auto& [conversion, walk] = *move.converting;
    copy_kernels_of(queue.context(), queue.device())
        .convert(queue.handle(), walk.over(plan.axes, plan.dst_offset, plan.src_offset), conversion,
                 move.dst.address, move.src.address);
  } else {
    copy_kernels_of(queue.context(), queue.device())
        .launch(queue.handle(), {plan.axes, plan.element},
                be::advance(move.dst.address, plan.dst_offset),
                be::advance(move.src.address, plan.src_offset));
  }
}

void add_to_tables(TabledCopies& copies, const Move& move) {
  const CopyPlan& plan = move.plan;
  if (move.converting) {
    const auto& [conversion, walk] = *move.converting;
    return copies.add(walk.over(plan.axes, plan.dst_offset, plan.src_offset), conversion,
                      move.dst.address, move.src.address);
  }
  const Address dst = be::advance(move.dst.address, plan.dst_offset);
  const Address src = be::advance(move.src.address, plan.src_offset);
  if (plan.method == CopyMethod::run) return copies.add_run(plan.nbytes(), dst, src);
  copies.add({plan.axes, plan.element}, dst, src);
}

// The driver's own wait is the quickest for one short run. It is also the only safe one for
// pageable memory, which nothing keeps in place once a call that waits has thrown.
bool is_waited_for_in_driver(const Move& move, Engine engine, bool is_alone) {
  if (engine != Engine::driver_copy) return false;
  // A batch's views keep their memory in place, and one wait at its end serves them all.
  if (!is_alone && move.dst.memory && move.src.memory) return false;
  return move.dst.address.kind == USMEM_KIND_UNKNOWN ||
         move.src.address.kind == USMEM_KIND_UNKNOWN ||
         (is_alone && move.plan.nbytes() <= most_waited_bytes);
}

void copy_and_wait_in_driver(const Move& move, Queue& queue) {
  const int64_t size = move.plan.nbytes();
  for (int64_t start = 0; start < size; start += most_waited_bytes) {
    if (start != 0) check_interrupt();
    submit_run(move, queue, start, std::min(most_waited_bytes, size - start), USMEM_BE_WAIT);
  }
}

class Execution {
 public:
  Execution(std::span<const Move> moves, const Route& route, const Schedule& schedule)
      : moves_(moves), route_(route), schedule_(schedule), queue_(*schedule.queue) {}

  Event run() {
    const bool has_queue_work = std::ranges::any_of(route_.engines, runs_on_queue);
    const bool has_host_work = std::ranges::any_of(route_.engines, uses_host_threads);
    if (!has_queue_work && !has_host_work) {
      return schedule_.wait ? Event() : queue_.barrier(schedule_.depends);
    }
    if (!has_host_work) return run_on_queue();
    // Threads follow all that the queue holds, so their event stands for both parts.
    if (has_queue_work) run_on_queue();
    HostJob job(moves_);
    for_each(uses_host_threads, [&](const Move& move, Engine engine) { job.add(move, engine); });
    return route_.blocks_host ? run_on_caller(job) : hand_to_helper(std::move(job));
  }

 private:
  template <class Action>
  void for_each(bool (*selects)(Engine), const Action& action) const {
    for (size_t index = 0; index < moves_.size(); ++index) {
      if (selects(route_.engines[index])) action(moves_[index], route_.engines[index]);
    }
  }

  void use_ends(Submission& work, bool (*selects)(Engine)) const {
    for_each(selects, [&](const Move& move, Engine) {
      if (move.dst.memory) work.use(*move.dst.memory->allocation, Access::write);
      if (move.src.memory) work.use(*move.src.memory->allocation, Access::read);
      if (const RowIndices* rows = rows_of(move); rows && rows->device_memory()) {
        work.use(*rows->device_memory()->allocation, Access::read);
      }
    });
  }

  Event run_on_queue() const {
    Submission work(queue_, schedule_.depends);
    use_ends(work, runs_on_queue);
    const auto waits_in_driver = [&](const Move& move, Engine engine) {
      return schedule_.wait && is_waited_for_in_driver(move, engine, moves_.size() == 1);
    };
    bool some_wait_in_driver = false;
    for_each(runs_on_queue, [&](const Move& move, Engine engine) {
      some_wait_in_driver |= waits_in_driver(move, engine);
    });
    // Earlier work may take long, and only our own wait for it can be interrupted.
    if (some_wait_in_driver) queue_.timeline().wait(queue_.timeline().submitted());
    work.begin();
    bool is_complete = false;
    std::optional<TabledCopies> tables;
    if (std::cmp_greater_equal(std::ranges::count(route_.engines, Engine::kernel),
                               least_tabled_copies)) {
      tables.emplace(copy_kernels_of(queue_.context(), queue_.device()), queue_.backend(),
                     queue_.handle());
    }
    for_each(runs_on_queue, [&](const Move& move, Engine engine) {
      if (tables && engine == Engine::kernel) return add_to_tables(*tables, move);
      is_complete = waits_in_driver(move, engine);
      is_complete ? copy_and_wait_in_driver(move, queue_) : submit_move(move, engine, queue_);
    });
    if (tables) tables->finish();
    if (!schedule_.wait) return work.event();
    if (is_complete && !tables) {
      work.completed();
    } else {
      moves_.size() == 1 ? work.wait() : work.wait_unrecorded();
    }
    return {};
  }

  Event run_on_caller(const HostJob& job) const {
    job.rouse_threads();
    for (const Event& event : schedule_.depends) event.wait();
    wait_for_queued_work(queue_);
    for_each(uses_host_threads,
             [&](const Move& move, Engine) { wait_for_ends(move.dst, move.src, queue_); });
    if (schedule_.wait) {
      job.run();
      return {};
    }
    Submission work(queue_);
    use_ends(work, uses_host_threads);
    work.begin();
    job.run();
    return work.event();
  }

  Event hand_to_helper(HostJob job) const {
    Queue& helper = queue_.device().traits().runs_on_host ? queue_ : queue_.helper();
    helper.order_after(Ticket{queue_.timeline(), queue_.timeline().submitted()});
    Submission work(helper, schedule_.depends);
    use_ends(work, uses_host_threads);
    const bool is_sooner_here = job.bytes() < least_blocking_bytes && !job.is_staged() &&
                                helper.timeline().poll(helper.timeline().submitted());
    work.begin();
    if (is_sooner_here) {
      job.run();
    } else {
      submit_host_task(helper, [job = std::move(job)] { job.run(); });
    }
    return work.event();
  }

  const std::span<const Move> moves_;
  const Route& route_;
  const Schedule& schedule_;
  Queue& queue_;
};

}  // namespace

Event execute(std::span<const Move> moves, const Route& route, const Schedule& schedule) {
  if (moves.size() == 1 && rows_of(moves[0])) {
    rows_of(moves[0])->place_for(moves[0], route.engines[0], *schedule.queue);
  }
  return Execution(moves, route, schedule).run();
}

}  // namespace usm
