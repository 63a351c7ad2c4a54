const { slug } = require("./slug");

test("words are joined by hyphens", () => {
  expect(slug("Opening Hours")).toBe("opening-hours");
});

test("punctuation and extra spaces are dropped", () => {
  expect(slug(" Sale:  50% off! ")).toBe("sale-50-off");
});

test("an empty title has an empty slug", () => {
  expect(slug("")).toBe("");
});
