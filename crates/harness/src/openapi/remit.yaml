remit: 1

# A tool for each operation of the service. A GET is a `read`, and any other method is a `write`.
# `tools.json` has their descriptions and arguments. The variable API_URL says where the service is.
#
# The model chooses every argument until you say otherwise. For example:
#
#   bind: { customer_id: actor.id }             # it acts only for the signed-in user
#   grounded: [order_id]                        # the model did not make the value up
#   source: { hide: [record.card_number] }      # the model never sees this
#
# and under `http`, for a service that takes the user in a header:
#
#   headers: { X-Customer: "{actor.id}", Authorization: "Bearer {token}" }
