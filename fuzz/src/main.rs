//! Start it with `fuzz/run`.
#![no_main]

libfuzzer_sys::fuzz_target!(init: chainsim_fuzz::sow(), |input: &[u8]| {
    chainsim_fuzz::chosen().feed(input);
});
