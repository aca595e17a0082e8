// The API reference at /docs.

// Swagger UI would carry a form's blank fields over into JSON, where they are wrong. Each type starts from its example.
const never = () => () => false;
const startEachBodyAfresh = () => ({
  statePlugins: { oas3: { wrapSelectors: { hasUserEditedBody: never, shouldRetainRequestBodyValue: never } } },
});

/** Swagger UI sends every field of a form, also the blank ones. The service refuses a blank choice of photos. */
function withoutBlankFields(request) {
  const { body, headers } = request;
  if (body instanceof FormData) dropBlanks(body);
  else if (headers["Content-Type"] === "application/x-www-form-urlencoded")
    request.body = dropBlanks(new URLSearchParams(body)).toString();
  return request;
}

function dropBlanks(fields) {
  for (const name of new Set(fields.keys())) {
    if (fields.getAll(name).every((value) => value === "")) fields.delete(name);
  }
  return fields;
}

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  requestInterceptor: withoutBlankFields,
  plugins: [startEachBodyAfresh],
});
