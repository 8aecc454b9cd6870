//! Decode and encode GPU instructions from generated tables, without allocating.

#![no_std]
