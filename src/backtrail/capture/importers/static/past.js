// An upload loses its file's time, which dates a saved page that names none itself.
const form = document.querySelector('form[action="/past/files"]');
form.addEventListener("formdata", ({ formData }) => {
  for (const file of form.elements.files.files) formData.append("modified", file.lastModified);
});
