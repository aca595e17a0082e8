// The API reference at /docs.

// Swagger UI would carry a form's blank fields over into JSON, where they are wrong. Each type starts from its example.
const never = () => () => false;
const startEachBodyAfresh = () => ({
  statePlugins: { oas3: { wrapSelectors: { hasUserEditedBody: never, shouldRetainRequestBodyValue: never } } },
});

SwaggerUIBundle({
  url: "openapi.json",
  dom_id: "#reference",
  deepLinking: true,
  validatorUrl: null,
  plugins: [startEachBodyAfresh],
});
