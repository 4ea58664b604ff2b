! Minimises a long Rosenbrock function with L-BFGS-B.
program rosenbrock
  implicit none
  integer, parameter :: n = 200000, m = 10
  double precision, save :: x(n) = 3, lower(n) = -100, upper(n) = 100, g(n)
  double precision, save :: work(2*m*n + 5*n + 11*m*m + 8*m)
  integer, save :: bounds(n) = 2, integer_work(3*n)
  double precision :: f, t, dsave(29)
  integer :: i, isave(44)
  logical :: lsave(4)
  character(len=60) :: task = 'START', csave

  do while (task(1:2) == 'FG' .or. task == 'NEW_X' .or. task == 'START')
    call setulb(n, m, x, lower, upper, bounds, f, g, 1d1, 1d-10, work, integer_work, task, -1, &
                csave, lsave, isave, dsave)
    if (task == 'NEW_X' .and. isave(30) == 40) exit
    if (task(1:2) /= 'FG') cycle
    f = (x(1) - 1)**2
    g = 0
    g(1) = 2*(x(1) - 1)
    do i = 2, n
      t = x(i) - x(i - 1)**2
      f = f + 4*t**2
      g(i) = g(i) + 8*t
      g(i - 1) = g(i - 1) - 16*t*x(i - 1)
    end do
  end do
  print *, f
end program
