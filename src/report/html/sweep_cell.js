// A page that was sent alone has no sweep to lead back to.
{
  const back = document.querySelector("#cell a");
  if (location.pathname.endsWith(back.dataset.worksFrom)) back.hidden = false;
  else back.remove();
}
