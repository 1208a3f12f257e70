// A `fold_job`, written once for a CPU thread and for a lane of a warp.
#pragma once

#include "warppack/comm/fold/formats.hpp"
#include "warppack/comm/fold/job.hpp"

namespace warppack::comm {

/// A thread's part of a job, in `Real`: `float`, `double` or `i64`. Only a `Full` one reduces in
/// the narrow type, gives feedback or finds peaks, which would cost the others registers.
template <class Real, class Lanes, bool Full>
class folder {
 public:
  WARPPACK_VISITOR static void run(const fold_job& job, const Lanes& lanes) {
    values total;
    with_format<Real, Lanes>(job.from_type,
                             [&](auto format) { total = reduce(format, job, lanes); });
    if constexpr (is_real) {
      if (Full && job.peak != nullptr) return lanes.raise(job.peak, peak_of(total));
      if (job.saturates) saturate(total);
    }
    const bool feeds_back = Full && is_real && job.feedback.residual != nullptr;
    values kept{};
    if (feeds_back) kept = native::decode(native::load(lanes, job.feedback.residual, job.count));
    if (feeds_back && job.feedback.deferred_weight == 0) {
      apply(total, kept, [](Real a, Real b) { return a + b; });
      kept = {};
    }
    with_format<Real, Lanes>(job.to_type, [&](auto format) {
      const auto coded = format.encode(lanes, total);
      format.store(lanes, coded, job.to, job.count);
      if (feeds_back) apply(total, format.decode(coded), [](Real a, Real b) { return a - b; });
    });
    if (!feeds_back) return;
    // A loss that is not finite would spoil every later call.
    const auto weight = static_cast<Real>(greater(job.feedback.deferred_weight, 1U));
    apply(kept, total, [&](Real a, Real lost) { return is_finite(lost) ? a + weight * lost : a; });
    native::store(lanes, kept, job.feedback.residual, job.count);
  }

  /// For a job that only reduces, from a format to the same.
  template <class Format>
  WARPPACK_VISITOR static void run_within(Format format, const fold_job& job, const Lanes& lanes) {
    format.store(lanes, format.encode(lanes, reduce(format, job, lanes)), job.to, job.count);
  }

 private:
  using values = per_quad<quad<Real>, Lanes>;
  using native = native_format<Real, Lanes>;
  static constexpr bool is_real = std::is_floating_point_v<Real>;
  using real = std::conditional_t<is_real, Real, float>;

  template <class Combine>
  WARPPACK_VISITOR static void apply(values& into, const values& other, Combine combine) {
    WARPPACK_UNROLL
    for (u32 q = 0; q < Lanes::quads; ++q) {
      WARPPACK_UNROLL
      for (u32 i = 0; i < 4; ++i) into.at[q].at[i] = combine(into.at[q].at[i], other.at[q].at[i]);
    }
  }

  WARPPACK_VISITOR static bool is_finite(Real value) {
    return !is_real || std::isfinite(static_cast<real>(value));
  }
  WARPPACK_VISITOR static bool is_nan(Real value) {
    return is_real && std::isnan(static_cast<real>(value));
  }

  /// Integers wrap.
  WARPPACK_VISITOR static Real add(Real a, Real b) {
    using sum = std::conditional_t<is_real, Real, u64>;
    return static_cast<Real>(static_cast<sum>(a) + static_cast<sum>(b));
  }

  template <class Format>
  WARPPACK_VISITOR static values reduce(Format format, const fold_job& job, const Lanes& lanes) {
    const auto load = [&](u32 operand) {
      return format.load(lanes, job.operand(operand), job.count);
    };
    const auto first = load(0);
    if (job.operands == 1) return format.decode(first);

    const bool is_narrow = Full && is_real && job.is_narrow;
    // A sum could overflow the narrow type, which a running mean cannot.
    const bool keeps_mean = is_narrow && job.op == reduction::average;
    auto next = load(1);
    values total = format.decode(first);
    WARPPACK_NO_UNROLL
    for (u32 seen = 2;; ++seen) {
      const values term = format.decode(next);
      if (job.op == reduction::max) {
        apply(total, term, [](Real a, Real b) { return a >= b || is_nan(a) ? a : b; });
      } else if (job.op == reduction::min) {
        apply(total, term, [](Real a, Real b) { return a <= b || is_nan(a) ? a : b; });
      } else if (keeps_mean) {
        apply(total, term, [&](Real a, Real b) { return a + (b - a) / static_cast<Real>(seen); });
      } else {
        apply(total, term, [](Real a, Real b) { return add(a, b); });
      }
      if (is_narrow) total = format.decode(format.encode(lanes, total));
      if (seen == job.operands) break;
      next = load(seen);
    }
    if (job.op == reduction::average && !keeps_mean) divide(total, job.operands);
    return total;
  }

  WARPPACK_VISITOR static void divide(values& total, u32 divisor) {
    if (is_real && (divisor & (divisor - 1)) == 0) {
      const Real inverse = 1 / static_cast<Real>(divisor);
      apply(total, total, [&](Real a, Real) { return a * inverse; });
    } else {
      apply(total, total, [&](Real a, Real) { return a / static_cast<Real>(divisor); });
    }
  }

  WARPPACK_VISITOR static void saturate(values& total) {
    apply(total, total, [](Real a, Real) {
      return std::fabs(a) > 65504 && std::fabs(a) <= 65536 ? std::copysign(Real{65504}, a) : a;
    });
  }

  WARPPACK_VISITOR static u64 peak_of(values total) {
    Real peak = 0;
    apply(total, total,
          [&](Real a, Real) { return peak = is_finite(a) ? greater(peak, std::fabs(a)) : peak; });
    return codecs::cast::bits_as<u64>(double{peak});
  }
};

}  // namespace warppack::comm
