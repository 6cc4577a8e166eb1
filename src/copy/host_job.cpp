#include "copy/host_job.hpp"

#include "base/blocking.hpp"
#include "copy/host/host_convert.hpp"
#include "copy/host/host_copy.hpp"
#include "copy/host/sharing_out.hpp"
#include "copy/indexed_job.hpp"
#include "copy/row_indices.hpp"
#include "copy/staging/buffers.hpp"
#include "layout/axes.hpp"

namespace usm {
namespace {

Staging* staging_of(const End& end) {
  if (end.kind == EndKind::host) return nullptr;
  const Allocation& allocation = *end.memory->allocation;
  return &staging_of(allocation.context(), allocation.device());
}

}  // namespace

HostJob::HostJob(std::span<const Move> moves) : most_moves_(moves.size()) {
  for (const Move& move : moves) {
    if (move.converting) converted_elements_ += count_of(move.plan.axes);
  }
}

void HostJob::add(const Move& move, Engine engine) {
  bytes_ += move.plan.nbytes();
  if (has_file_end(move)) return (files_ ? *files_ : files_.emplace()).add(move, engine);
  if (engine != Engine::staging) {
    if (has_direct_) direct_.reserve(most_moves_);
    Direct& direct = std::exchange(has_direct_, true) ? direct_.emplace_back() : first_direct_;
    direct.plan = move.plan;
    direct.dst = static_cast<char*>(move.dst.address.pointer);
    direct.src = static_cast<const char*>(move.src.address.pointer);
    direct.byte = move.src.byte;
    direct.rows = rows_of(move);
    direct.converting = move.converting;
    return;
  }
  Staging* sink = staging_of(move.dst);
  Staging* source = staging_of(move.src);
  auto copy = std::ranges::find_if(staged_, [&](const StagedCopy& known) {
    return known.sink == sink && known.source == source;
  });
  if (copy == staged_.end()) copy = staged_.insert(copy, {sink, source, {}});
  const CopyPlan& plan = move.plan;
  if (most_moves_ > 1 && plan.method == CopyMethod::run && !move.converting && !(sink && source)) {
    return copy->add_run(plan.nbytes(), be::advance(move.dst.address, plan.dst_offset),
                         be::advance(move.src.address, plan.src_offset));
  }
  if (staged_.size() == 1) copy->moves.reserve(most_moves_);
  copy->add({move.plan, move.dst.address, move.src.address, move.converting, rows_of(move)},
            converted_elements_);
}

void HostJob::rouse_threads() const {
  if (is_staged()) rouse_threads_for(staged_.front());
}

void HostJob::convert(const Direct& move, const Converting& converting, HostCopyOptions options) {
  const auto& [conversion, walk] = converting;
  const CopyPlan& plan = move.plan;
  if (plan.nbytes() <= 2 * uninterrupted_bytes) {
    return host_convert(walk.over(plan.axes, plan.dst_offset, plan.src_offset), conversion,
                        move.dst, move.src, options);
  }
  const Chunks chunks(plan, &Axis::dst_stride, uninterrupted_bytes);
  for (int64_t index = 0; index < chunks.count(); ++index) {
    host_convert(chunks.conversion_plan(index, walk), conversion, move.dst, move.src);
    check_interrupt();
  }
}

void HostJob::run(const Direct& move, HostCopyOptions options) {
  if (move.rows)
    return run_indexed_on_host(*move.rows, move.plan, move.converting, move.dst, move.src);
  if (move.converting) return convert(move, *move.converting, options);
  const auto run_part = [&](const CopyPlan& plan, int64_t dst_offset, int64_t src_offset) {
    if (move.src == nullptr)
      return host_fill_bytes(move.dst + dst_offset, move.byte, plan.nbytes());
    host_copy(plan, move.dst + dst_offset, move.src + src_offset, options);
  };
  if (move.plan.nbytes() <= 2 * uninterrupted_bytes) return run_part(move.plan, 0, 0);
  const Chunks chunks(move.plan, &Axis::dst_stride, uninterrupted_bytes);
  for (int64_t index = 0; index < chunks.count(); ++index) {
    const Chunk chunk = chunks[index];
    run_part(plan_copy(chunk.shape), chunk.dst_offset, chunk.src_offset);
    check_interrupt();
  }
}

void HostJob::run_many() const {
  const auto move_at = [&](size_t index) -> const Direct& {
    return index == 0 ? first_direct_ : direct_[index - 1];
  };
  share_among_threads(
      direct_.size() + 1, [&](size_t index) { return move_at(index).plan.nbytes(); },
      [&](size_t index, HostCopyOptions options) { run(move_at(index), options); });
}

void HostJob::run() const {
  if (files_) files_->run();
  if (has_direct_) direct_.empty() ? run(first_direct_) : run_many();
  for (const StagedCopy& copy : staged_) run_staged(copy);
}

}  // namespace usm
