// Everything that most programs need. It includes no CUDA header.
#pragma once

#include "warppack/array/bound.hpp"
#include "warppack/array/cpu.hpp"
#include "warppack/array/cuda.hpp"
#include "warppack/array/difference.hpp"
#include "warppack/array/inspect.hpp"
#include "warppack/array/many.hpp"
#include "warppack/batch/cpu.hpp"
#include "warppack/batch/cuda.hpp"
#include "warppack/core/error.hpp"
#include "warppack/gather/cpu.hpp"
#include "warppack/gather/cuda.hpp"
#include "warppack/linear/cuda.hpp"
