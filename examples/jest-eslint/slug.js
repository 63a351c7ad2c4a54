// A title as it appears in an address.
function slug(title) {
  return title.toLowerCase().replace(" ", "-");
}

module.exports = { slug };
