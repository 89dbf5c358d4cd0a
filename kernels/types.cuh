// Rust's names for the integers, so that a struct reads the same on both sides.
#pragma once

using u16 = unsigned short;
using u32 = unsigned int;
using u64 = unsigned long long;
using i32 = int;

constexpr u32 WARP = 32;
constexpr u32 ALL_LANES = 0xffffffff;
