-- Every charge is now in `charges`. A request that was under way has lost its worker, so its usage is unknown.
-- SQLite cannot add decimals exactly, so `migrate.rs` has added these amounts to `spend` beforehand.
insert into charges (run, time, day, tenant, assistant, model, scripted, status, usd,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens)
select run, time, day, tenant, assistant, model, scripted,
    case status when 'exact' then 'settled' else 'unknown' end, usd,
    input_tokens, output_tokens, cache_read_tokens, cache_write_tokens
from open_charges order by time;
drop table open_charges;
