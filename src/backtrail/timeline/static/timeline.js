// Where the calendar is wider than the screen, it opens at the month of the visits shown.

const calendar = document.querySelector(".calendar");
const month = calendar?.querySelector(".current");

if (month) {
  const offset = month.getBoundingClientRect().left - calendar.getBoundingClientRect().left;
  calendar.scrollLeft += offset - (calendar.clientWidth - month.offsetWidth) / 2;
}
