#![no_main]

ditto_fuzz::json_target!(ditto_fuzz::conversation::check);
