// Prints zod.jsonl: schemas that zod 3 and 4 write, as JSON Schema and as OpenAPI 3.0, with the
// values that zod accepts and refuses. Run it with zod 4 and zod-to-json-schema installed.

import { z as three } from "zod/v3";
import { z as four } from "zod/v4";
import { zodToJsonSchema } from "zod-to-json-schema";

const cases = (z) => {
  const matching = (source) => z.string().regex(new RegExp(source));
  const place = z.object({ city: z.string(), zip: z.string().nullish() });
  return {
    local_time: [z.string().datetime({ local: true }), "2026-03-04T10:00:00", "2026-03-04T10:00", "2026-03-04", "noon"],
    time: [z.string().time(), "14:30:00", "14:30", "25:00:00"],
    duration: [z.string().duration(), "PT0.5S", "PT1H30S", "P2W", "an hour"],
    url: [z.string().url(), "https://example.com/München?a[]={b}", "example.com"],
    uuid: [z.string().uuid(), "123e4567-e89b-42d3-a456-426614174000", "123"],
    emoji: [z.string().emoji(), "😀", "a"],
    base64url: [z.string().base64url(), "YQ", "a b"],
    prefix: [z.string().startsWith("ö <a>_"), "ö <a>_1", "o"],
    hyphen: [matching("^[\\w-.]+@[.-\\w]+$"), "a-b.c@d-e", "a b@c", "a/b@c"],
    any: [matching("^a[^]b$"), "a\nb", "ab"],
    braces: [matching("^{\\d{2}}]$"), "{12}]", "12"],
    pair: [matching("^\\uD83D\\uDE00$"), "😀", "a"],
    no_halves: [matching("^[^\\uD800-\\uDFFF]+$"), "a", "😀"],
    look_ahead: [matching("^(?=.*\\d)(?<a>[\\w-#])\\k<a>.{2,}$"), "aa1!", "ab1!", "aabb"],
    digits: [matching("^\\d+$"), "12", "١٢"],
    positive: [z.number().positive().lt(1), 0.5, 0, 1],
    cents: [z.number().multipleOf(0.01), 19.99, 0.001],
    null_text: [z.string().min(2).nullable(), null, "ab", "a", 1],
    null_choice: [z.enum(["a", "b"]).nullable(), null, "a", "c"],
    null_literal: [z.literal(1).nullable(), null, 1, 2],
    null_union: [z.union([z.string().min(2), z.number()]).nullable(), null, 1, true],
    tuple: [z.tuple([z.number(), z.number()]), [1, 2], [1, "a"], [1]],
    shared: [
      z.object({ "größe a": place.nullable(), to: place.nullable() }),
      { "größe a": null, to: { city: "a", zip: null } },
      { "größe a": null, to: null },
      { "größe a": null, to: { city: 1 } },
    ],
  };
};

const writers = {
  zod3: [three, (schema) => zodToJsonSchema(schema)],
  zod3_openapi: [three, (schema) => zodToJsonSchema(schema, { target: "openApi3" })],
  zod4: [four, (schema) => four.toJSONSchema(schema, { target: "draft-7", io: "input" })],
  zod4_openapi: [four, (schema) => four.toJSONSchema(schema, { target: "openapi-3.0", reused: "ref" })],
};

for (const [writer, [z, write]] of Object.entries(writers)) {
  for (const [name, [member, ...values]] of Object.entries(cases(z))) {
    const schema = z.object({ v: member.optional() });
    const sorted = (isValid) => values.map((v) => ({ v })).filter((it) => schema.safeParse(it).success === isValid);
    const line = { name: `${writer}_${name}`, schema: write(schema), accepted: sorted(true), refused: sorted(false) };
    console.log(JSON.stringify(line));
  }
}
