remit: 1

# Every tool is a `write` until you say otherwise. Change `effect` to `read` for a look-up, and to
# `none` for a calculator. Then say what must hold before each write, for example:
#
#   grounded: [order_id]                # the model did not make the value up
#   changes: "order-{args.order_id}"    # it read the order first; the look-up needs
#                                       #   source: { id: "order-{record.id}" }
#   bind: { customer: actor.id }        # it acts only for the signed-in user
#
# No tool has a back end here, since your agent runs them.
tools:
