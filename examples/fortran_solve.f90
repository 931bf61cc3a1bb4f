! One system, by LAPACK's name and by the checked solve.
!     gfortran examples/fortran_solve.f90 $(pkg-config --libs backsolve-lapack)
program fortran_solve
    use, intrinsic :: iso_c_binding, only: c_double, c_int, c_int64_t, c_null_ptr, c_ptr
    implicit none

    interface
        integer(c_int) function backsolve_dsolve(layout, n, nrhs, a, lda, b, ldb, x, ldx, options, report) bind(c)
            import :: c_double, c_int, c_int64_t, c_ptr
            integer(c_int), value :: layout
            integer(c_int64_t), value :: n, nrhs, lda, ldb, ldx
            real(c_double), intent(in) :: a(lda, *), b(ldb, *)
            real(c_double), intent(out) :: x(ldx, *)
            type(c_ptr), value :: options, report
        end function
    end interface
    external :: dgesv

    integer(c_int), parameter :: col_major = 102
    integer(c_int64_t), parameter :: n = 3, nrhs = 1
    real(c_double) :: a(n, n), b(n), x(n)
    integer :: pivots(n), info

    a = reshape([4, 2, 0, 1, 5, 3, 0, 1, 6], shape(a))
    b = [6, 15, 24]

    if (backsolve_dsolve(col_major, n, nrhs, a, n, b, n, x, n, c_null_ptr, c_null_ptr) /= 0) error stop 'not solved'
    print '(a, 3f6.3)', 'checked: x =', x

    call dgesv(3, 1, a, 3, pivots, b, 3, info)
    if (info /= 0) error stop 'singular'
    print '(a, 3f6.3)', 'dgesv: x =', b
end program
