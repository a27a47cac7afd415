#![no_main]

ditto_fuzz::json_target!(ditto_fuzz::journal::check);
