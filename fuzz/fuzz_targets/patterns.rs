#![no_main]

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    remitrun_fuzz::patterns::run(data);
});
