#![no_main]

libfuzzer_sys::fuzz_target!(|body: &[u8]| ditto_fuzz::provider::check_stream(body));
